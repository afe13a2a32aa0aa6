import { InvalidTarget, PREFIX } from "../../target/annotations.ts";
import type { Cluster, PatchResult, Placement, Unlisted } from "../../target/cluster.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { findKind } from "../../target/kinds/registry.ts";
import { SCALED_OBJECT } from "../../target/kinds/scaled-object.ts";
import type { Patch } from "../../target/patch.ts";
import { DEFAULT_BEHAVIOR } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import type { TargetId } from "../../target/target-id.ts";

/** How a tick reads the floors that are in force, and puts new ones in force. */
export interface Actuator {
  /** Whether it can publish the floor of a target that has `actuator: metric`. */
  readonly publishes: boolean;
  /** For the deletion costs of `scale-in`. */
  readonly placement: Placement | undefined;
  list(unlisted?: Unlisted): Promise<TargetObject[]>;
  read(id: TargetId): Promise<TargetObject | undefined>;
  write(id: TargetId, patch: Patch): Promise<PatchResult>;
}

/** Keeps each floor on its object, as the autoscaler's minimum. */
export function patchActuator(cluster: Cluster): Actuator {
  return {
    publishes: false,
    placement: cluster.placement,
    list: (unlisted) => cluster.objects(unlisted),
    read: (id) => cluster.object(id),
    write: (id, patch) => cluster.patch(id, patch),
  };
}

/** Refuses a target that asks for a metric which cannot be published. Such a target is never patched instead. */
export function checkActuator(publishes: boolean, object: TargetObject, { annotations }: Target): void {
  if (annotations.actuator !== "metric") return;
  const refusal = (why: string): InvalidTarget =>
    new InvalidTarget(`${PREFIX}actuator is "metric", but ${why}`, { annotation: "actuator" });
  if (findKind(object) !== SCALED_OBJECT)
    throw refusal('only a ScaledObject can take its floor from a trigger. Use "patch"');
  if (annotations.mode === "active" && !publishes) {
    throw refusal('this deployment has no /metrics for Prometheus to scrape. Use "patch", or install the Helm chart');
  }
}

/** The fewest replicas that satisfy a floor. The HPA ignores a metric that is within its tolerance. */
export function countRequiredReplicas(floor: number, { actuator, scaling }: Settings): number {
  const { tolerance } = (scaling.behavior ?? DEFAULT_BEHAVIOR).scaleUp;
  return actuator === "metric" ? Math.ceil(floor / (1 + tolerance) - 1e-9) : floor;
}
