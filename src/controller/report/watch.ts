import { firstShortfall, forecastNeeds } from "../../capacity/shortfall.ts";
import { findThroughput } from "../../fleet/fleet.ts";
import { explainSpending } from "../../floor/describe.ts";
import { occurrencesAt } from "../../floor/override.ts";
import { highestHold } from "../../floor/resolve.ts";
import { localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { HOUR, isoTime, MINUTE, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { findKind, KINDS } from "../../target/kinds/registry.ts";
import { liveFloor, liveMinimum, maximumField, minimumField, wasReset } from "../../target/minimum.ts";
import { countUsableReplicas, DEFAULT_BEHAVIOR } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import { computeLeadTime } from "../../target/settings.ts";
import type { Minimum } from "../../target/target.ts";
import type { ControllerState } from "../state-store.ts";
import type { Basis } from "../tick/decide.ts";
import type { Written } from "../tick/write.ts";
import type { Announcement } from "./events.ts";

/** KEDA or the HPA creates pods within seconds of a raise. */
const CREATED_WITHIN: Seconds = 3 * MINUTE;
/** Or two lead times, if that is longer. A new GPU node alone can take this long. */
const READY_WITHIN: Seconds = 10 * MINUTE;
/** A deployment may reset the minimum once. Two resets within an hour mean that another writer keeps undoing the floor. */
const CONTESTED = { resets: 2, within: HOUR } as const;
/** A shortfall is announced again when it has grown by this factor. */
const WORSE = 1.5;
/** A measurement near the limit comes and goes, so a contradiction is new only after this long without one. */
const ANNOUNCE_AGAIN_AFTER: Seconds = 6 * HOUR;

/** Something to tell the operator: a warning for as long as it lasts, and an event when it begins. */
export type Concern = { message: string } & ({ type?: undefined } | (Announcement & { isNew: boolean }));

/** What a check saves for the next tick, and what it has to report. */
type Watched = Partial<ControllerState> & { concern?: Concern };
type Watch = (result: Written, basis: Basis, saved: ControllerState) => Watched;

/** The fewest replicas that satisfy a floor. The HPA ignores a metric that is within its tolerance. */
function countRequiredReplicas(floor: number, { actuator, scaling }: Settings): number {
  const { tolerance } = (scaling.behavior ?? DEFAULT_BEHAVIOR).scaleUp;
  return actuator === "metric" ? Math.ceil(floor / (1 + tolerance) - 1e-9) : floor;
}

const watchPods: Watch = ({ after, decision: { at } }, { settings, seen: { workload } }, saved) => {
  const live = countRequiredReplicas(liveFloor(after), settings);
  if (!workload || live <= settings.base) return { awaited: undefined };
  const { replicas, readyReplicas } = workload.status;
  const { awaited } = saved;
  // While the floor keeps rising, the wait counts from the oldest raise whose pods are not Ready.
  const unmet = awaited && readyReplicas < Math.min(awaited.floor, live) && awaited.since <= at ? awaited : undefined;
  if (!unmet) {
    // The deadline is fixed now. Stuck pods lengthen the measured lead time, so a recomputed one would never come.
    const readyBy = at + Math.max(READY_WITHIN, 2 * computeLeadTime(settings));
    const raised = { floor: live, since: at, dueAt: at + computeLeadTime(settings), readyBy, reported: false };
    return { awaited: readyReplicas < live ? raised : undefined };
  }

  const floor = Math.min(unmet.floor, live);
  const waited = at - unmet.since;
  // A metric, unlike a minimum, is followed only as fast as the HPA's policies allow.
  if (replicas < floor && settings.actuator !== "metric" ? waited < CREATED_WITHIN : at < unmet.readyBy) return {};
  const cause =
    findKind(after).complaint?.(after) ??
    (replicas < floor
      ? "Check KEDA's triggers and the namespace's quota"
      : "Check for pods that are Pending or failing");
  const message = `The floor has been ${floor} or more for ${formatDuration(waited)}, but ${replicas} pods exist and ${readyReplicas} are Ready. ${cause}`;
  return {
    awaited: { ...unmet, reported: true },
    concern: { type: "FloorWithoutPods", isNew: !unmet.reported, floor, readyReplicas, message },
  };
};

/** An owner that rewrites the whole object also removes the state annotation, so this looks at its backup. */
function wasOverwritten({ live, state }: Minimum, { backup }: ControllerState): boolean {
  return !state && backup !== undefined && wasReset({ live, state: backup.state });
}

function remedyFor({ metadata }: TargetObject): { owner?: string; remedy: string } {
  const [owner] = metadata.ownerReferences ?? [];
  if (!owner) return { remedy: "forewarm doctor shows the GitOps setting that ends the fight" };
  const remedy = KINDS.some(({ name }) => name === owner.kind)
    ? "Move the forewarm.dev annotations to it"
    : "Have it leave the field alone, or use forewarm.dev/actuator: metric";
  return {
    owner: `${owner.kind}/${owner.name}`,
    remedy: `${owner.kind} ${owner.name} owns this object, and overwrites it. ${remedy}`,
  };
}

const watchResets: Watch = ({ object, after, decision: { at } }, { target }, saved) => {
  const earlier = saved.resets.filter((time) => Math.abs(at - time) < CONTESTED.within);
  // A reset is counted when the floor is raised again, so it counts once however long it lasts.
  const reset = wasReset(target.minimum) || wasOverwritten(target.minimum, saved);
  const resets = reset && liveMinimum(after) !== liveMinimum(object) ? [...earlier, at] : earlier;
  if (resets.length < CONTESTED.resets) return { resets };
  const { remedy, ...owned } = remedyFor(object);
  const message = `Another writer has put ${minimumField(after)} back ${resets.length} times in the last hour. ${remedy}`;
  const isNew = earlier.length < CONTESTED.resets;
  return { resets, concern: { type: "FloorContested", isNew, resets: resets.length, ...owned, message } };
};

/** Saves the pool's expected shortfall for the next tick's overflow, which is decided before pools are allocated. */
const watchPool: Watch = (_, { poolShortfall: short }) => ({
  pooled: short && { from: short.from, to: short.to, floor: short.needed - short.missing },
});

const watchIdleBudget: Watch = ({ decision: { steps } }, { target, constraints: { idle } }, { overBudget }) => {
  const cut = steps?.some(({ cause }) => cause === "idle-budget");
  if (!idle || idle.spent < idle.budget || !(cut || overBudget)) return { overBudget: undefined };
  const message = `${explainSpending(idle)}. The forecast raises no floor until some of them are a day old, or the budget is raised`;
  // A floor that is only observed costs nothing, and must page nobody.
  if (target.annotations.mode === "observe") return { concern: { message } };
  const { spent, budget } = idle;
  return { overBudget: true, concern: { type: "IdleBudgetSpent", isNew: !overBudget, spent, budget, message } };
};

const watchAnnotations: Watch = ({ decision: { at } }, { origins }, { contradictedAt }) => {
  const { name, value: annotated, contradictedBy: measured } = origins.find((each) => each.contradictedBy) ?? {};
  if (!annotated || !measured) return {};
  const annotation = PREFIX + name;
  const message = `${annotation} is ${annotated}, but was measured at ${measured}. Floors still follow the annotation: correct it, or remove it to use the measurement`;
  const isNew = Math.abs(at - (contradictedAt ?? 0)) > ANNOUNCE_AGAIN_AFTER;
  const concern: Concern = { type: "AnnotationContradicted", isNew, annotation, annotated, measured, message };
  return { contradictedAt: at, concern };
};

const watchManualRaise: Watch = ({ after, decision: { at } }, { target, settings, saved: { manual } }, saved) => {
  if (!manual) return {};
  const { floor, until } = manual;
  const { base, timezone } = settings;
  const message =
    `Someone set ${minimumField(after)} to ${floor}, above ${PREFIX}base-replicas of ${base}. That stands until ` +
    `${localDateTime(until, timezone)} ${timezone}. To keep it longer: forewarm override hold ${target.id} ${floor} --for 8h --reason WHY`;
  const isNew = saved.manual?.floor !== floor || saved.manual.until <= at;
  return { concern: { type: "ManualRaise", isNew, floor, until: isoTime(until), message } };
};

const watchHold: Watch = ({ decision: { at, reason, floor } }, { overrides, settings }) => {
  if (reason !== "suspended") return {};
  const held = highestHold(occurrencesAt(overrides, at, computeLeadTime(settings)));
  if (held === 0) return {};
  const message =
    held > floor
      ? `A hold of ${held} is due, but the suspension keeps the floor at ${floor}`
      : `A hold of ${held} is in force, so the floor is kept from expiring during the suspension`;
  return { concern: { message } };
};

const watchCapacity: Watch = ({ after, decision: { at } }, { settings, plan, poolShortfall }, { announced }) => {
  const throughput = findThroughput(settings);
  const usable = countUsableReplicas(settings.scaling);
  const needs = plan && throughput ? forecastNeeds(plan, throughput, usable, at) : [];
  const shortfall = poolShortfall ?? firstShortfall(needs);
  if (!shortfall) return {};
  const { from, to, needed, missing } = shortfall;
  const pool = poolShortfall?.pool;
  const limit = pool !== undefined ? "pool" : usable < settings.scaling.maxReplicas ? "partitions" : "max-replicas";
  const named = { pool: `pool ${pool}`, partitions: "the number of partitions", "max-replicas": maximumField(after) };
  const message = `Expecting to need ${needed} replicas from ${localDateTime(from, settings.timezone)} ${settings.timezone}, which is ${missing} more than ${named[limit]} allows`;
  const isNew = !announced || from > announced.to || missing >= WORSE * announced.missing;
  const period = { from: isoTime(from), to: isoTime(to) };
  const counts = { neededReplicas: needed, missingReplicas: missing };
  return {
    announced: { to, missing: isNew ? missing : announced.missing },
    concern: { type: "CapacityShortfall", isNew, limit, ...(pool && { pool }), ...period, ...counts, message },
  };
};

/** Checks what a successful patch cannot show: that pods followed, that the floor stays, and that it will be enough. */
export function watch(result: Written): { saved: Partial<ControllerState>; concerns: Concern[] } {
  const { basis, saved } = result;
  if (!basis || !saved) return { saved: {}, concerns: [] };
  const checks = [
    watchPods,
    watchResets,
    watchCapacity,
    watchPool,
    watchIdleBudget,
    watchAnnotations,
    watchManualRaise,
    watchHold,
  ];
  const watched = checks.map((check) => check(result, basis, saved));
  return {
    saved: Object.assign({}, ...watched.map(({ concern, ...saved }) => saved)),
    concerns: watched.flatMap(({ concern }) => concern ?? []),
  };
}
