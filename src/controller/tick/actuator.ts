import { InvalidTarget, PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { kindOf } from "../../target/kinds/registry.ts";
import { SCALED_OBJECT } from "../../target/kinds/scaled-object.ts";
import { DEFAULT_BEHAVIOR } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import type { OperatorConfig } from "../ports.ts";

export interface TickConfig extends OperatorConfig {
  /** Set by a deployment whose `Cluster` publishes the floors of such targets, in place of patching them. */
  publishesFloors?: boolean;
  /** The name under which this deployment holds floors. Its table's, when absent. */
  writer?: string | undefined;
}

/** A target that asked not to be patched is never patched, even where its floor cannot be published. */
export function checkActuator({ publishesFloors }: TickConfig, object: TargetObject, { annotations }: Target): void {
  if (annotations.actuator !== "metric") return;
  const refusal = (why: string): InvalidTarget => new InvalidTarget(`${PREFIX}actuator is "metric", but ${why}`);
  if (kindOf(object) !== SCALED_OBJECT)
    throw refusal('only a ScaledObject can take its floor from a trigger. Use "patch"');
  if (annotations.mode === "active" && !publishesFloors) {
    throw refusal('this deployment has no /metrics for Prometheus to scrape. Use "patch", or install the Helm chart');
  }
}

/** The fewest replicas that count as having followed a floor. The HPA ignores a metric that is within its tolerance. */
export function followersOf(floor: number, { actuator, scaling }: Settings): number {
  const { tolerance } = (scaling.behavior ?? DEFAULT_BEHAVIOR).scaleUp;
  return actuator === "metric" ? Math.ceil(floor / (1 + tolerance) - 1e-9) : floor;
}
