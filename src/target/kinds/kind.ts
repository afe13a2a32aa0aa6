import * as z from "zod";
import { type Annotations, InvalidTarget } from "../annotations.ts";
import type { Scaling } from "../scaling.ts";
import type { Pause, Target, WorkloadRef } from "../target.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import type { Workload } from "../workload.ts";

/** An object as the API server holds it. Its spec is not yet checked, so that a bad one fails only itself. */
export interface TargetObject {
  /** A ScaledObject, when absent. */
  kind?: string | undefined;
  /** The field of the spec that this stands for, where one object has several floors. See `parts.ts`. */
  part?: string | undefined;
  metadata: {
    namespace: string;
    name: string;
    uid?: string | undefined;
    resourceVersion?: string | undefined;
    generation?: number | undefined;
    annotations?: Record<string, string> | undefined;
    managedFields?: readonly { manager?: string; fieldsV1?: unknown }[] | undefined;
    ownerReferences?: readonly { kind: string; name: string }[] | undefined;
  };
  spec?: unknown;
  status?: unknown;
}

/** An annotation's name as it is written on the whole object. */
export function nameForPart({ part }: Pick<TargetObject, "part">, name: string): string {
  return part ? `${part}.${name}` : name;
}

/** What scales an object by itself. */
export type Scaler = Pick<Target, "behaviorField"> & { scaling: Scaling };

/** Why the minimum must not be raised, and what to do about it. Each is a sentence with no full stop. */
export interface WriteRefusal {
  why: string;
  fix: string;
  /** A write would destroy work, so not even the base may be restored. */
  barsRelease?: true;
}

export const describeRefusal = ({ why, fix }: WriteRefusal): string => `${why}. ${fix}`;

/**
 * All that differs between the kinds of object whose floor forewarm moves. The annotations, the record of the base,
 * the patch and the release are the same for each, and follow from `minimum`.
 */
export interface Kind {
  name: string;
  apiVersion: string;
  plural: string;
  /** The prefix of its names in a target id, as `hpa` in `media/hpa_render`. */
  tag: string | undefined;
  /** Set when this is a second floor of another kind's objects: the field of their spec that holds it. */
  part?: string;
  /** For a kind whose objects may leave a floor out. It must not throw. */
  hasFloor?(object: TargetObject): boolean;
  /** Fills in what its controller takes from this ConfigMap, which only manifests show. It must not throw. */
  defaults?: { configMap: string; annotations(data: Readonly<Record<string, unknown>>): Record<string, string> };
  /** Leaves out of a list those that can never be targets. */
  labelSelector?: string;
  /** Where in the spec the floor is written, and what the kind takes it to be when the field is absent. */
  minimum: {
    path: readonly string[];
    absent: number;
    /** The lowest that the API server accepts. It must not throw. */
    least?(object: TargetObject): number;
  };
  /** What its webhook does to annotations on any update, which the admission policy must allow. "" is an absent one. */
  rewrites?: readonly { annotation: string; from: string; to: string }[];
  /** The list of its metrics, where it has those in place of KEDA's `spec.triggers`. */
  metricsField?: string;
  /** How the simulator differs from this kind, for whoever reads its figures. */
  caveat?: string;
  /** The annotation without which an idle object ignores its minimum. */
  activation?: string;
  /** `workload`, `ownWorkload`, `triggers` and `read` throw `InvalidTarget`, with a message for the object's owner. */
  workload(object: TargetObject): WorkloadRef;
  /** For a kind that runs pods by itself. The status says 0 replicas, since only a list of its pods can count them. */
  ownWorkload?(object: TargetObject): Workload;
  /** Its metrics, as KEDA's triggers, in the order in which they are written. */
  triggers(object: TargetObject): readonly TriggerSpec[];
  read(object: TargetObject, annotations?: Annotations, workload?: Workload): Scaler;
  /** It must not throw, since a pause holds for an object that cannot be read. */
  pause?(object: TargetObject): Pause;
  /** It must not throw. It bears only on writing, so a refused object can still be observed and backtested. */
  refusal?(object: TargetObject, workload?: Workload): WriteRefusal | undefined;
  /** What the object's controller says is wrong with it, as a sentence. */
  complaint?(object: TargetObject): string | undefined;
}

export const count = z.int().nonnegative();

/** How many faults of a spec one message names. */
const QUOTED_ISSUES = 10;

/** Throws `InvalidTarget`, naming the field. */
export function parseSpec<T>(schema: z.ZodType<T>, object: TargetObject): T {
  const { data, error, success } = schema.safeParse(object.spec);
  if (success) return data;
  throw new InvalidTarget(
    error.issues
      .slice(0, QUOTED_ISSUES)
      .map(({ path, message }) => `${["spec", ...path].join(".")}: ${message}`)
      .join("; "),
  );
}

const statusSchema = z.object({
  conditions: z.array(z.object({ type: z.string(), status: z.string(), message: z.string().optional() })),
});

const readConditions = ({ status }: TargetObject): z.infer<typeof statusSchema>["conditions"] =>
  statusSchema.safeParse(status).data?.conditions ?? [];

/** A `Kind`'s `complaint`: the message of the first of these conditions that is False. */
export function complaintBy(
  controller: string,
  types: readonly string[],
): (object: TargetObject) => string | undefined {
  return (object) => {
    const failed = readConditions(object).find(({ type, status }) => types.includes(type) && status === "False");
    if (!failed) return undefined;
    const message = failed.message?.slice(0, 500) || `the ${object.kind ?? "ScaledObject"} is not ${failed.type}`;
    return `${controller} says: ${message}`;
  };
}

/** True too of an object that has no such condition yet. */
export function isReady(object: TargetObject): boolean {
  return readConditions(object).every(({ type, status }) => type !== "Ready" || status === "True");
}
