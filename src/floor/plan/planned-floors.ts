import type * as z from "zod";
import { DAY, type Instant, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { TICK } from "../../target/settings.ts";
import { listOccurrences, type Occurrence, type Override } from "../override.ts";
import { type Desired, desiredSchema, type Limits, liveConstraintsSchema, resolve } from "../resolve.ts";
import type { Plan } from "./plan.ts";

/** When a tick wants more than the plan, demand is above the forecast. It is assumed to stay so for this long. */
const SURPRISE_LASTS: Seconds = 30 * MINUTE;
/** Within this many steps after a planned peak, such extra replicas are that peak's tail, and end with the step. */
const TAIL_STEPS = 2;
/** A raised floor varies from day to day by this factor plus one replica, so the plan shows only larger rises. */
const PLAN_NOISE = 1.2;

/** What a tick resolved its floor from, so that the plan can begin with that floor. */
export const presentSchema = liveConstraintsSchema.extend({ wish: desiredSchema });

export type Present = z.infer<typeof presentSchema>;

/** A floor, which holds from `at` until the next planned one. */
export interface PlannedFloor {
  at: Instant;
  floor: number;
  /** Before the base and the ceiling. 0 during a suspension. */
  wanted: number;
}

export interface PlannedFloorsInput {
  plan: Plan | undefined;
  overrides: readonly Override[];
  limits: Limits & { leadTime: Seconds; throughput: number | undefined };
  range: TimeRange;
  /** The base when absent. */
  currentFloor?: number | undefined;
  present?: Present | undefined;
}

const startOfStep = ({ start, step, delay }: Plan, index: number): Instant =>
  start + index * step + (delay?.[index] ?? 0);

function stepAt(plan: Plan, time: Instant): number {
  const index = Math.floor((time - plan.start) / plan.step);
  return time < startOfStep(plan, index) ? index - 1 : index;
}

function plannedDesire({ plan, limits }: PlannedFloorsInput, time: Instant): Desired {
  if (!plan) return { wanted: 0 };
  const step = stepAt(plan, time);
  const usual = plan.usual?.[step];
  return {
    wanted: plan.wanted[step] ?? 0,
    usual: limits.throughput && usual !== undefined ? usual / limits.throughput : undefined,
  };
}

function isRise(from: number, to: number, { buffer }: Limits): boolean {
  return to > (from > buffer ? PLAN_NOISE * from + 1 : from);
}

/** When the plan takes over from the last tick's desired replicas. */
function takeover({ plan, present, range, limits }: PlannedFloorsInput): Instant {
  if (!present) return range.from;
  const latest = range.from + SURPRISE_LASTS;
  const { wanted: desired } = present.wish;
  if (!plan?.wanted.length) return desired > limits.buffer ? latest : range.from;
  const step = stepAt(plan, range.from);
  const planned = plan.wanted[step] ?? 0;
  const findStep = (matches: (wanted: number) => boolean): Instant => {
    const index = plan.wanted.findIndex((wanted, i) => i > step && matches(wanted));
    return startOfStep(plan, index < 0 ? plan.wanted.length : index);
  };
  // Only the tick has seen today's demand, so its lower number stays until the plan falls to it or rises again.
  if (desired < planned) return findStep((wanted) => wanted <= desired || isRise(planned, wanted, limits));
  const isTail = plan.wanted
    .slice(Math.max(0, step - TAIL_STEPS), Math.max(0, step))
    .some((wanted) => wanted > planned);
  if (isTail && desired > planned) return Math.max(range.from + TICK, startOfStep(plan, step + 1));
  const nextChange = findStep((wanted) => wanted < planned || isRise(desired, wanted, limits));
  return desired === planned ? nextChange : Math.min(latest, nextChange);
}

/** The start of the range, and each time within it at which the floor could change, in order. */
function turningPoints(input: PlannedFloorsInput, occurrences: readonly Occurrence[]): Instant[] {
  const { plan, range, present } = input;
  const times = [
    takeover(input),
    present?.keptUntil ?? 0,
    present?.manual?.until ?? 0,
    range.from + DAY,
    ...occurrences.flatMap(({ actsFrom, to }) => [actsFrom, to]),
  ];
  const scaled = occurrences.some(({ override }) => override.kind === "scale");
  for (let i = 0; plan && i <= plan.wanted.length; i++) {
    if (scaled || plan.wanted[i] !== plan.wanted[i - 1]) times.push(startOfStep(plan, i));
  }
  return [range.from, ...new Set(times.filter((time) => time > range.from && time < range.to).sort((a, b) => a - b))];
}

/** The changes of the floor if demand follows the forecast. The first is at `range.from`. */
export function plannedFloors(input: PlannedFloorsInput): PlannedFloor[] {
  const { plan, overrides, limits, range, present, currentFloor = limits.base } = input;
  const occurrences = listOccurrences(overrides, range, limits.leadTime);
  const waiting = occurrences.toSorted((a, b) => b.actsFrom - a.actsFrom);
  const planFrom = takeover(input);
  const changes: PlannedFloor[] = [];
  // An occurrence replaces the one before it, however many of them overlap.
  const begun = new Map<Override, Occurrence>();
  let pool = present?.pool;
  let desired = present?.wish.wanted;
  for (const at of turningPoints(input, occurrences)) {
    for (let next = waiting.at(-1); next && next.actsFrom <= at; next = waiting.at(-1)) {
      begun.set(next.override, next);
      waiting.pop();
    }
    const acting = [...begun.values()].filter(({ to }) => at < to);
    // The idle budget counts only the last day, so what is spent now limits nothing after that.
    const idle = at < range.from + DAY ? present?.idle : undefined;
    const planned = plannedDesire(input, at);
    // The usual demand does not depend on today's, so the plan has it from the next step on.
    const usual =
      present && (!plan || stepAt(plan, at) === stepAt(plan, range.from)) ? present.wish.usual : planned.usual;
    const isNoise = desired !== undefined && planned.wanted > desired && !isRise(desired, planned.wanted, limits);
    if (present && at >= planFrom && !isNoise) desired = planned.wanted;
    const wish =
      present && at < planFrom
        ? { ...present.wish, usual }
        : { usual, wanted: Math.max(desired ?? planned.wanted, limits.buffer) };
    const last = changes.at(-1);
    const live = last?.floor ?? currentFloor;
    const { floor, wanted, steps } = resolve(wish, { ...present, pool, idle, limits, live, acting }, at);
    // The pool's room is known only for the present peak, so it stops counting once it limits nothing.
    if (!steps.some(({ cause }) => cause === "pool")) pool = undefined;
    if (floor !== last?.floor || wanted !== last.wanted) changes.push({ at, floor, wanted });
  }
  return changes;
}
