import * as z from "zod";
import { unpack } from "../../forecast/sqrt-demand.ts";
import { sustainedPeak } from "../load.ts";
import { POLICY_SETTINGS, type SimulationResult } from "../policy.ts";
import { type Model, modelSchema } from "./model.ts";

const billSchema = z
  .object({ replicaHours: z.number(), lateHours: z.number(), idleHours: z.number().default(0) })
  .transform(({ replicaHours, ...rest }): SimulationResult => ({ billedHours: replicaHours, ...rest }));

const payoffSchema = z.object({
  span: z.number(),
  workHours: z.number(),
  alone: billSchema,
  tried: z.array(billSchema).min(1),
});

const version1Schema = modelSchema.extend({
  version: z.literal(1),
  sustained: modelSchema.shape.sustained.optional(),
  learned: modelSchema.shape.learned.unwrap().extend({ payoff: payoffSchema.optional() }).optional(),
});

/**
 * Version 1 simulated a few settings of another policy, from the least careful to the most. Each stands for the settings
 * nearest to it, so a target that had no benefit from floors still gets none. The next fit learns and tunes afresh.
 */
function fromVersion1({ sustained, learned, ...model }: z.infer<typeof version1Schema>): Model {
  const peak = sustained ? 0 : sustainedPeak(unpack(model.past)) ** 2;
  const migrated = { ...model, version: 2, sustained: sustained ?? { arrivals: peak, load: peak } } as const;
  if (!learned) return migrated;
  const { payoff, ...rest } = learned;
  const nearest = (list: SimulationResult[], position: number): SimulationResult =>
    list[Math.floor((position * list.length) / POLICY_SETTINGS.length)] as SimulationResult;
  const tuning = payoff && { ...payoff, until: 0, tried: POLICY_SETTINGS.map((_, at) => nearest(payoff.tried, at)) };
  return { ...migrated, learned: { ...rest, tuning } };
}

/** Opens a model of any released version. */
export const storedModelSchema = z.union([modelSchema, version1Schema.transform(fromVersion1)]);
