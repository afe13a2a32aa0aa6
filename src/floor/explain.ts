import { readFleet } from "../fleet/fleet.ts";
import { summarize } from "../forecast/summary.ts";
import { localClock, localDateTime } from "../series/calendar.ts";
import { formatDuration } from "../series/duration.ts";
import { type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { computeLeadTime, limitFloor, type Settings } from "../target/settings.ts";
import type { Decision, Expectation } from "./decision.ts";
import type { Estimate } from "./estimate.ts";
import { MIN_HISTORY, policyFor } from "./fit/model.ts";
import { type NoBenefit, withholdsFloor } from "./policy.ts";
import type { Recommendation } from "./recommend.ts";
import { keptWhileStale, MAX_STALE, type Memory } from "./stabilize.ts";

/** Demand must be expected to pass the present level by this factor to be called a peak ahead. */
const RISE = 1.2;

/** A floor this many times the expected demand is there for an unlikely outcome, and says so. */
const INSURANCE = 1.5;

type Why = Pick<Decision, "reason" | "message">;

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
  return cause === "harm"
    ? `${simulated}, that cost ${Math.ceil(100 * extra)}% more than the autoscaler alone`
    : `${simulated}, that saved next to nothing over the autoscaler alone`;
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
function remarkOn(wanted: number, [low, high]: readonly [number, number], { newest, model }: Estimate): string {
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

function fromForecast(
  estimate: Estimate,
  expected: Expectation,
  { scaleUp, scaleDown }: Recommendation,
  wanted: number,
  settings: Settings,
): Why {
  const { timezone, coldStart, warmUp, buffer } = settings;
  const { demand, now } = estimate;
  const { throughput } = readFleet(settings);
  const [low, high] = [expected.p50 / throughput, expected.p90 / throughput];
  const expecting = `Expecting ${formatLoad(low, high)}`;
  const isFresh = estimate.ahead?.forecast.level !== undefined;
  const basis = isFresh ? expected.evidence : `${expected.evidence}; recent demand is unknown`;
  if (isWithinBase(wanted, settings)) {
    return { reason: "no-peak", message: `${expecting} (${basis}); starting more replicas early would not pay` };
  }
  const asking = `asking for ${replicas(wanted)}`;
  if (buffer > 0 && scaleDown <= Math.ceil(demand)) {
    return { reason: "buffer", message: `${expecting}; ${asking}, which includes a buffer of ${replicas(buffer)}` };
  }
  const action = asking + remarkOn(wanted, [low, high], estimate);
  // Headroom alone can put a floor well above level demand, so the demand itself must be expected to rise.
  const mayRise = low > RISE * demand || wanted > INSURANCE * demand + Math.min(1, demand);
  if (expected.at > now && scaleUp > RISE * demand && mayRise) {
    const when = `${localClock(expected.at, timezone)} ${timezone}`;
    const message = `${expecting} at ${when} (${basis}); ${action}. A replica takes ${formatDuration(coldStart + warmUp)} to start`;
    return { reason: "peak-ahead", message };
  }
  const lead = formatDuration(MINUTE * Math.ceil(computeLeadTime(settings) / MINUTE));
  return { reason: "peak-now", message: `${expecting} over the next ${lead} (${basis}); ${action}` };
}

/** Why more is held than is worth keeping, if it is. */
function lingering({ held, marks, blind }: Memory, settings: Settings): Why | undefined {
  if (isWithinBase(held, settings) || held <= (marks.at(-1)?.replicas ?? 0)) return undefined;
  if (held <= keptWhileStale(blind)) {
    const until = `until past days show a fall, and for ${formatDuration(MAX_STALE)} at most`;
    return { reason: "demand-unknown", message: `Demand cannot be read, so asking for ${replicas(held)} ${until}` };
  }
  if (held > (marks[0]?.replicas ?? 0)) {
    return { reason: "work-in-flight", message: `Asking for ${replicas(held)} until the work in the queue is done` };
  }
  const message = `Asking for ${replicas(held)} until fewer have been enough for ${formatDuration(settings.quietWindow)}`;
  return { reason: "quiet-window", message };
}

function following({ basis, demand }: Estimate, wanted: number, blocked: Why): Why {
  if (basis.kind !== "present-demand" || basis.recommendation.scaleDown === 0) return blocked;
  const message = `There is ${formatLoad(demand)}; asking for ${replicas(wanted)}, ${OSCILLATING}. ${blocked.message}`;
  return { reason: "steady-demand", message };
}

/** Puts a settled tick into words. */
export function explain(estimate: Estimate, recommended: Recommendation, memory: Memory, settings: Settings): Decision {
  const wanted = memory.held;
  const expected = summarizeOnce(estimate);
  const blocked = obstacle(estimate, settings);
  const buffered = blocked && settings.buffer > 0 ? `; asking for a buffer of ${replicas(settings.buffer)}` : "";
  const { reason, message } =
    lingering(memory, settings) ??
    (blocked
      ? following(estimate, wanted, blocked)
      : fromForecast(estimate, expected as Expectation, recommended, wanted, settings));
  const decision = {
    at: estimate.now,
    floor: limitFloor(wanted, settings),
    wanted,
    reason,
    message: message + buffered,
  };
  return expected ? { ...decision, expected } : decision;
}
