import * as z from "zod";
import type { Annotations } from "./annotations.ts";
import type { DemandSource } from "./metrics/source.ts";
import type { Settings } from "./settings.ts";
import type { TargetId } from "./target-id.ts";

/** What forewarm records on an object for as long as it has changed it, and no longer. */
export const stateSchema = z.object({
  version: z.literal(1),
  /** The user's own minimum; null if they had none. */
  base: z.int().nonnegative().nullable(),
  /** The minimum that forewarm wrote. */
  floor: z.int().nonnegative(),
  /** After this, anyone may restore the base. Absent when the floor only applies `base-replicas`. */
  expiresAt: z.iso.datetime().optional(),
  /** The deployment that renews `expiresAt`. No other changes the object until then. */
  writer: z.string().optional(),
  /** Set when forewarm added KEDA's force-activation annotation, and so must remove it. */
  forcedActivation: z.literal(true).optional(),
});

export type State = z.infer<typeof stateSchema>;

/** Whose minimum is on an object. A null stands for an absent field, which KEDA does not always treat as 0. */
export interface Minimum {
  live: number | null;
  /** The user's own value: what `live` would be, had forewarm never written it. */
  own: number | null;
  /** The `base-replicas` annotation. */
  declared: number | undefined;
  /** The lowest that the API server accepts. */
  least: number;
  /** What applies when the field is absent. */
  absent: number;
  base: number;
  state: State | undefined;
}

/** The annotation that forbids each direction of change, if one does. */
export const pauseSchema = z.object({ raising: z.string().optional(), lowering: z.string().optional() });

export type Pause = z.infer<typeof pauseSchema>;

/** What runs a target's pods, in the target's namespace. */
export interface WorkloadRef {
  kind: string;
  name: string;
  /** The container whose variables the triggers read. The first, when absent. */
  container?: string | undefined;
}

/** Something whose floor forewarm can move, read and checked. Nothing in it tells what kind of object it came from. */
export interface Target {
  id: TargetId;
  namespace: string;
  annotations: Annotations;
  /** From the `demand` annotation, or else the triggers and the pods. Undefined for the queues of SQS triggers. */
  demand: DemandSource | undefined;
  /** The metadata of each trigger on an SQS queue. A queue's name may still have to be looked up in the workload. */
  sqsTriggers: readonly Readonly<Record<string, string>>[];
  /** Where the HPA's `behavior` is set. Absent when there is no HPA, or its behavior cannot be set. */
  behaviorField?: string | undefined;
  workload: WorkloadRef;
  /** The accelerators of one replica. Undefined when its workload was not given. */
  gpus?: number | undefined;
  minimum: Minimum;
  pause: Pause;
  /** From the spec and the annotations alone: nothing here is measured. */
  settings: Settings;
}

/** Without a source of demand there is no forecast, and only holds move the floor. */
export function hasDemand({ demand, sqsTriggers }: Target): boolean {
  return demand !== undefined || sqsTriggers.length > 0;
}
