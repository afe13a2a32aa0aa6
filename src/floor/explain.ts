import { readFleet } from "../fleet/fleet.ts";
import { summarize } from "../forecast/summary.ts";
import { localClock, localDateTime } from "../series/calendar.ts";
import { formatDuration } from "../series/duration.ts";
import { weightedMedian } from "../series/statistics.ts";
import { type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { computeLeadTime, limitFloor, type Settings } from "../target/settings.ts";
import type { Decision, Expectation } from "./decision.ts";
import type { Estimate } from "./estimate.ts";
import { MIN_HISTORY, policyFor } from "./fit/model.ts";
import { type NoBenefit, withholdsFloor } from "./policy.ts";
import { keptWhileStale, MAX_STALE, type Memory } from "./stabilize.ts";

/** A rise of demand or a fall of the floor by less than this factor is noise, and gets no reason of its own. */
const NOISE = 1.2;

/** A floor this many times the expected demand is there for an unlikely outcome, and says so. */
const INSURANCE = 1.5;

export type Why = Pick<Decision, "reason" | "message">;

/** The median and the 90th percentile of the expected demand, in replicas. */
type Range = readonly [low: number, high: number];

/** Each late cost of a replay explains the same estimate, which is summarised once. */
const expectations = new WeakMap<Estimate, Expectation>();

function summarizeOnce(estimate: Estimate): Expectation | undefined {
  if (!estimate.ahead) return undefined;
  const expected = expectations.get(estimate) ?? summarize(estimate.ahead.past, estimate.ahead.forecast);
  expectations.set(estimate, expected);
  return expected;
}

function replicas(count: number): string {
  return count === 1 ? "1 replica" : `${count} replicas`;
}

/** Says what is missing from `observed` history that runs up to `until`, and when that will have come in. */
export function missingHistory(observed: Seconds, until: Instant, timezone: string): string {
  const missing = MIN_HISTORY - observed;
  const has = observed > 0 ? formatDuration(observed) : "none";
  return `A forecast needs ${formatDuration(MIN_HISTORY)} of history and has ${has}; the other ${formatDuration(missing)} will be in by ${localDateTime(until + missing, timezone)} ${timezone}`;
}

function standingDown({ cause, extra, span }: NoBenefit): string {
  const simulated = `Not starting replicas early: in a simulation of the last ${formatDuration(span)}`;
  if (cause === "no-need") return `${simulated}, that saved next to nothing over the autoscaler alone`;
  return extra > 0
    ? `${simulated}, that cost ${Math.ceil(100 * extra)}% more than the autoscaler alone`
    : `${simulated}, what that saved over the autoscaler alone could be chance`;
}

/** Why the forecast sets no floor at all, if it sets none. */
function obstacle({ model, ahead, basis, now }: Estimate, settings: Settings): Why | undefined {
  if (!model) return { reason: "no-model", message: "No model has been fitted yet" };
  if (model.observed === 0) {
    const message =
      "The source of demand has no data at all, so no history is building up; check that forewarm.dev/demand, or the trigger's queue, matches something that exists";
    return { reason: "too-little-history", message };
  }
  if (!model.learned) {
    return { reason: "too-little-history", message: missingHistory(model.observed, model.fittedAt, settings.timezone) };
  }
  if (!ahead) {
    const message = `The model is ${formatDuration(now - model.fittedAt)} old, too old to use; check why fits are failing`;
    return { reason: "stale-model", message };
  }
  if (basis.kind !== "forecast") {
    const message = "The throughput of a replica is not measured yet; set forewarm.dev/throughput to pre-warm now";
    return { reason: "throughput-unknown", message };
  }
  const policy = policyFor(model, settings);
  const noBenefit = withholdsFloor(policy, ahead.forecast) ? policy.noBenefit : undefined;
  return noBenefit && { reason: "standing-down", message: standingDown(noBenefit) };
}

function formatLoad(least: number, most = least): string {
  const [low, high] = [Math.round(least), Math.round(most)];
  if (low !== high) return `work for ${low} to ${replicas(high)}`;
  return high > 1 ? `work for ${high} replicas` : `work for ${high === 1 ? "about" : "less than"} one replica`;
}

const OSCILLATING = "since the trigger alone would scale up and down";

/** Why `wanted` differs from the `low` to `high` replicas that is expected, as the end of a sentence. */
function remarkOn(wanted: number, [low, high]: Range, { newest, model }: Estimate): string {
  if (wanted < Math.round(low)) return ", and leaving the rest to the autoscaler";
  if (wanted > INSURANCE * high + 1)
    return wanted <= Math.ceil(newest) ? " until the metrics show that demand has fallen" : " in case more comes";
  if (model?.sizing?.oscillates) return `, ${OSCILLATING}`;
  return wanted > Math.ceil(high) ? ", with room to spare" : "";
}

/** Whether asking for `wanted` changes nothing. With idle replicas, even the base must be asked for. */
function isWithinBase(wanted: number, { base, scaling }: Settings): boolean {
  return wanted <= (scaling.idleReplicas === undefined ? base : 0);
}

/**
 * Whether a floor of `wanted` is there for a rise: one that is expected, or one that is possible and large. The forecast
 * is of a window's highest minute, so it is also compared with the same figure for the minutes before the window.
 */
function isForRise(estimate: Estimate, low: number, wanted: number, throughput: number): boolean {
  const before = weightedMedian(estimate.ahead?.forecast.mixture ?? [], (each) => each.before) ** 2 / throughput;
  const present = Math.max(estimate.demand, before);
  const isInsured = wanted > INSURANCE * Math.max(present, low) + Math.min(1, present);
  return Math.min(low, wanted) > NOISE * present || isInsured;
}

function fromForecast(estimate: Estimate, expected: Expectation, wanted: number, settings: Settings): Why {
  const { timezone, coldStart, warmUp, base, buffer } = settings;
  const { throughput } = readFleet(settings);
  const range: Range = [expected.p50 / throughput, expected.p90 / throughput];
  const expecting = `Expecting ${formatLoad(...range)}`;
  const isFresh = estimate.ahead?.forecast.level !== undefined;
  const basis = isFresh ? expected.evidence : `${expected.evidence}; recent demand is unknown`;
  if (isWithinBase(wanted, settings)) {
    return { reason: "no-peak", message: `${expecting} (${basis}); starting more replicas early would not pay` };
  }
  const remark = buffer > 0 ? `, which includes a buffer of ${replicas(buffer)}` : remarkOn(wanted, range, estimate);
  const action = `asking for ${replicas(wanted)}${remark}`;
  if (expected.at > estimate.now && isForRise(estimate, range[0], wanted - buffer, throughput)) {
    const when = `${localClock(expected.at, timezone)} ${timezone}`;
    const message = `${expecting} at ${when} (${basis}); ${action}. A replica takes ${formatDuration(coldStart + warmUp)} to start`;
    return { reason: "peak-ahead", message };
  }
  // The buffer is the reason when it is at least half of the floor, or when the base would do without it.
  if (wanted - buffer <= Math.max(base, buffer) && buffer > 0) {
    return { reason: "buffer", message: `${expecting}; ${action}` };
  }
  const lead = formatDuration(MINUTE * Math.ceil(computeLeadTime(settings) / MINUTE));
  return { reason: "peak-now", message: `${expecting} over the next ${lead} (${basis}); ${action}` };
}

/** Why the floor is above the present recommendation, if it is. */
function lingering({ held, marks, blind }: Memory, settings: Settings): Why | undefined {
  const enough = marks.at(-1)?.replicas ?? 0;
  if (isWithinBase(held, settings) || held <= enough) return undefined;
  if (held <= keptWhileStale(blind)) {
    const until = `until past days show a fall, and for ${formatDuration(MAX_STALE)} at most`;
    return { reason: "demand-unknown", message: `Demand cannot be read, so asking for ${replicas(held)} ${until}` };
  }
  if (held > (marks[0]?.replicas ?? 0)) {
    return { reason: "work-in-flight", message: `Asking for ${replicas(held)} until the work in the queue is done` };
  }
  // On level demand the recommendation often dips for a minute, and the floor stays as it is.
  if (held <= NOISE * enough + 1 && !isWithinBase(enough, settings)) return undefined;
  const message = `Asking for ${replicas(held)} until fewer have been enough for ${formatDuration(settings.quietWindow)}`;
  return { reason: "quiet-window", message };
}

function following({ basis, demand }: Estimate, wanted: number, blocked: Why): Why {
  if (basis.kind !== "present-demand" || basis.recommendation.scaleDown === 0) return blocked;
  const message = `There is ${formatLoad(demand)}; asking for ${replicas(wanted)}, ${OSCILLATING}. ${blocked.message}`;
  return { reason: "steady-demand", message };
}

/** The decision for the replicas that `memory` holds, with its reason in words. */
export function explain(estimate: Estimate, memory: Memory, settings: Settings): Decision {
  const wanted = memory.held;
  const expected = summarizeOnce(estimate);
  const blocked = obstacle(estimate, settings);
  const buffered = blocked && settings.buffer > 0 ? `; asking for a buffer of ${replicas(settings.buffer)}` : "";
  const { reason, message } =
    lingering(memory, settings) ??
    (blocked
      ? following(estimate, wanted, blocked)
      : fromForecast(estimate, expected as Expectation, wanted, settings));
  const decision = {
    at: estimate.now,
    floor: limitFloor(wanted, settings),
    wanted,
    reason,
    message: message + buffered,
  };
  return expected ? { ...decision, expected } : decision;
}
