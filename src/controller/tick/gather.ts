import type { Learned, SettingOrigin } from "../../calibrate/learn/learned.ts";
import { applyMeasurements } from "../../calibrate/live/measure.ts";
import type { Decision } from "../../floor/decision.ts";
import { getFit } from "../../floor/fit/store.ts";
import type { Override } from "../../floor/override.ts";
import { readOverrides } from "../../overrides/store.ts";
import type { Instant } from "../../series/time.ts";
import { InvalidTarget, PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { findKind, identifyTarget } from "../../target/kinds/registry.ts";
import { SCALED_OBJECT } from "../../target/kinds/scaled-object.ts";
import { hasExpired } from "../../target/patch.ts";
import { checkWritable, isOptedIn, readTarget } from "../../target/read-target.ts";
import type { Settings } from "../../target/settings.ts";
import { readableState } from "../../target/state.ts";
import type { Target } from "../../target/target.ts";
import { errorMessage } from "../../text/failure.ts";
import { fitIdentity, openLearned } from "../fit/fit.ts";
import type { OperatorConfig, Ports, TickConfig } from "../ports.ts";
import { type ControllerState, getControllerState } from "../state-store.ts";
import { readWorkload } from "../workload.ts";
import { withTrueState } from "./base.ts";
import { type CurrentFit, currentFit, NO_FIT } from "./current-fit.ts";
import type { Deadlines } from "./deadline.ts";
import { type Observation, observe } from "./observe.ts";

type GatherPorts = Omit<Ports, "publisher" | "log">;

/** What is known of a target that can be decided. */
export interface Facts {
  target: Target;
  /** The target's settings, with measured values filled in. */
  settings: Settings;
  origins: SettingOrigin[];
  learned: Learned | undefined;
  seen: Observation;
  fit: CurrentFit;
}

/** Why a target cannot be decided. */
export type Obstacle = Pick<Decision, "reason" | "message">;

export interface Gathered {
  /** As it was listed, but with its state annotation restored if that was lost or forged. */
  object: TargetObject;
  at: Instant;
  /** Undefined when the table could not be read. A suspension may be in force, so nothing is patched. */
  stored: { saved: ControllerState; overrides: readonly Override[] } | undefined;
  found: Facts | Obstacle;
  /** What was thrown, if that is the obstacle. */
  error?: unknown;
}

function checkPool({ pools }: OperatorConfig, { annotations }: Target): void {
  if (annotations.pool === undefined || pools.has(annotations.pool)) return;
  const [example] = pools.keys();
  const valid = example ? `, such as "${example}"` : ". There are none yet: remove it, or ask the operator";
  throw new InvalidTarget(`${PREFIX}pool is "${annotations.pool}", but must be a pool that has a budget${valid}`, {
    annotation: "pool",
  });
}

/** Refuses a target that asks for a metric which cannot be published. Such a target is never patched instead. */
function checkActuator({ publishesFloors }: TickConfig, object: TargetObject, { annotations }: Target): void {
  if (annotations.actuator !== "metric") return;
  const refusal = (why: string): InvalidTarget =>
    new InvalidTarget(`${PREFIX}actuator is "metric", but ${why}`, { annotation: "actuator" });
  if (findKind(object) !== SCALED_OBJECT)
    throw refusal('only a ScaledObject can take its floor from a trigger. Use "patch"');
  if (annotations.mode === "active" && !publishesFloors) {
    throw refusal('this deployment has no /metrics for Prometheus to scrape. Use "patch", or install the Helm chart');
  }
}

/** An object has one writer: whoever raised its floor, until that floor is released or expires. */
function checkWriter({ writer }: TickConfig, object: TargetObject, now: Instant): void {
  const state = readableState(object);
  if (!writer || !state?.writer || !state.expiresAt || state.writer === writer || hasExpired(state, now)) return;
  throw new InvalidTarget(
    `Another forewarm (${state.writer}) holds this floor, so this one (${writer}) changes nothing. Give them scopes ` +
      'that do not overlap. If the other has stopped, run "forewarm release", or wait up to 30 minutes for its floor to expire',
  );
}

async function readFacts(
  ports: GatherPorts,
  config: TickConfig,
  object: TargetObject,
  { saved, overrides }: { saved: ControllerState; overrides: readonly Override[] },
  now: Instant,
): Promise<Facts> {
  const { metricDelay } = config;
  const workload = await readWorkload(ports.cluster, object);
  const target = readTarget(object, workload, config.timezone);
  checkPool(config, target);
  checkActuator(config, object, target);
  checkWritable(object, target, workload);
  const [seen, stored] = await Promise.all([
    observe(ports, { object, target, workload, grants: config.grants, previous: saved.measurements, metricDelay, now }),
    getFit(ports.table, target.id),
  ]);
  if (target.annotations.pool !== undefined && !workload) {
    throw new InvalidTarget(
      `${PREFIX}pool needs a Deployment, StatefulSet or LeaderWorkerSet that exists, to count its GPUs`,
      {
        annotation: "pool",
        lacks: "workload",
      },
    );
  }
  const learned = openLearned(stored, seen.source);
  const { settings: measured, origins } = applyMeasurements(target, seen.measurements, learned, now);
  const settings = { ...measured, metricDelay };
  const identity = seen.source && fitIdentity(target, seen.source, settings, overrides);
  const fit = identity ? await currentFit(ports, target.id, stored, identity, saved.fitRequestedAt, now) : NO_FIT;
  return { target, settings, origins, learned, seen, fit };
}

export function toObstacle(error: unknown): Obstacle {
  return { reason: error instanceof InvalidTarget ? "set-aside" : "failed", message: errorMessage(error) };
}

/** Reads all that one object's decision needs. Never throws: an error becomes an `Obstacle`. */
export async function gather(
  ports: GatherPorts,
  config: TickConfig,
  deadlines: Deadlines,
  listed: TargetObject,
): Promise<Gathered> {
  const { table, clock } = ports;
  const at = clock.now();
  let [object, stored]: [TargetObject, Gathered["stored"]] = [listed, undefined];
  try {
    if (!deadlines.mayGather()) throw new Error("The tick ran out of time before it reached this target");
    const [saved, overrides] = await Promise.all([
      getControllerState(table, listed),
      readOverrides(table, identifyTarget(listed)),
    ]);
    [object, stored] = [withTrueState(listed, saved), { saved, overrides }];
    checkWriter(config, object, at);
    if (!isOptedIn(object) && readableState(object)) {
      return { object, at, stored, found: { reason: "opted-out", message: "Opted out, so the base is restored" } };
    }
    return { object, at, stored, found: await readFacts(ports, config, object, stored, at) };
  } catch (error) {
    return { object, at, stored, found: toObstacle(error), error };
  }
}
