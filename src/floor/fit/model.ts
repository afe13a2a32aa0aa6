import { LRUCache } from "lru-cache";
import * as z from "zod";
import { type Calendar, History } from "../../forecast/history.ts";
import { ensembleSchema } from "../../forecast/learn.ts";
import { monthlyPeakSchema } from "../../forecast/monthly.ts";
import { packedDemandSchema, unpack } from "../../forecast/sqrt-demand.ts";
import { HOUR, type Seconds } from "../../series/time.ts";
import type { Settings } from "../../target/settings.ts";
import { choosePolicy, type Policy, tuningSchema } from "../policy.ts";
import { sizingSchema } from "./sizing.ts";

/** The least history to forecast from: a whole day, and half of another to check it against. */
export const MIN_HISTORY: Seconds = 36 * HOUR;

export const modelSchema = z.object({
  version: z.literal(2),
  fittedAt: z.number(),
  /** How much of the history was not a gap. */
  observed: z.number(),
  /** The offered load. */
  past: packedDemandSchema,
  /** The sustained peak: of arrivals, and of the load that they make. */
  sustained: z.object({ arrivals: z.number(), load: z.number() }),
  /** For a target with no time zone, one whose recent clock change its demand has followed. */
  timezone: z.string().optional(),
  /** Absent, like `tuning`, while the throughput is not known. */
  sizing: sizingSchema.optional(),
  /** Absent while there is too little history. `skill` holds the ensemble's weights. */
  learned: z
    .object({
      at: z.number(),
      observed: z.number(),
      skill: ensembleSchema,
      monthly: z.array(monthlyPeakSchema).optional(),
      tuning: tuningSchema.optional(),
    })
    .optional(),
});

export type Model = z.infer<typeof modelSchema>;

export function policyFor(model: Model | undefined, { lateCost }: Settings): Policy {
  return choosePolicy(model?.learned?.tuning, lateCost);
}

/** An unpacked history takes 200 kB, and a tick holds the model of every target until it reports. */
const unpacked = new LRUCache<Model["past"], { calendar: string; past: History }>({ max: 32 });

export function chooseCalendar(model: Pick<Model, "timezone">, { timezone, holidays }: Settings): Calendar {
  return { timezone: model.timezone ?? timezone, holidays };
}

/** A model's history on the target's calendar. It is unpacked once, however many decisions use the model. */
export function unpackHistory(model: Model, settings: Settings): History {
  const { timezone, holidays } = chooseCalendar(model, settings);
  const calendar = `${timezone} ${holidays}`;
  const known = unpacked.get(model.past);
  if (known?.calendar === calendar) return known.past;
  const past = new History(unpack(model.past), { timezone, holidays });
  unpacked.set(model.past, { calendar, past });
  return past;
}

/** The forecasters that were disqualified, each as a sentence. */
export function listModelWarnings(model: Model): string[] {
  const disqualified = model.learned?.skill.disqualified ?? [];
  return disqualified.map(({ name, cause }) => `The "${name}" forecaster is left out: ${cause}`);
}
