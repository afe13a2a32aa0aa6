import type { Annotations } from "../annotations.ts";
import type { Scaling } from "../scaling.ts";
import type { Pause, Target, WorkloadRef } from "../target.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import type { Workload } from "../workload.ts";

/** An object as the API server holds it. Its spec is not yet checked, so that a bad one fails only itself. */
export interface TargetObject {
  /** A ScaledObject, when absent. */
  kind?: string | undefined;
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

/** What scales an object by itself. */
export interface Scaler extends Pick<Target, "sqsTriggers"> {
  scaling: Scaling;
}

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
  /** What marks its ids. */
  tag: string | undefined;
  /** Leaves out of a list those that can never be targets. */
  labelSelector?: string;
  /** Where in the spec the floor is written, and what the kind takes it to be when the field is absent. */
  minimum: { path: readonly string[]; absent: number; least?: number };
  /** Where the HPA's `behavior` is set, if there is an HPA. */
  behaviorField?: string;
  /** How the simulator differs from this kind, for whoever reads its figures. */
  caveat?: string;
  /** The annotation without which an idle object ignores its minimum. */
  activation?: string;
  /** This and the next three throw `InvalidTarget`, with a message for the object's owner. */
  workload(object: TargetObject): WorkloadRef;
  /** For a kind that runs pods by itself. Its replicas are still to be counted. */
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
