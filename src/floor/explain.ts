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
  const simulated = `in a simulation of the last ${formatDuration(span)}`;
  return cause === "harm"
    ? `Standing down: ${simulated}, pre-warming cost ${Math.ceil(100 * extra)}% more than KEDA alone`
    : `Standing down: ${simulated}, KEDA alone kept up and pre-warming saved next to nothing`;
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
  if (low !== high) return `${low} to ${high} replicas' worth`;
  return high > 1 ? `${high} replicas' worth` : `${high === 1 ? "about" : "under"} one replica's worth`;
}

const OSCILLATING = "which the trigger alone would not keep";

/** Why `wanted` differs from the `low` to `high` replicas that is expected, as the end of a sentence. */
function remarkOn(wanted: number, [low, high]: readonly [number, number], { newest, model }: Estimate): string {
  if (wanted < Math.round(low)) return ", and leaving the rest to KEDA";
  if (wanted > INSURANCE * high + 1)
    return wanted <= Math.ceil(newest) ? " until the metrics show that demand has fallen" : " in case more comes";
  if (model?.sizing?.oscillates) return `, ${OSCILLATING}`;
  return wanted > Math.ceil(high) ? ", with room to spare" : ", so that a short dip removes none";
}

function fromForecast(
  estimate: Estimate,
  expected: Expectation,
  { scaleUp, scaleDown }: Recommendation,
  wanted: number,
  settings: Settings,
): Why {
  const { timezone, coldStart, warmUp, buffer } = settings;
  const { throughput } = readFleet(settings);
  const range = [expected.p50 / throughput, expected.p90 / throughput] as const;
  const worth = formatLoad(...range);
  const isFresh = estimate.ahead?.forecast.level !== undefined;
  const basis = isFresh ? expected.evidence : `${expected.evidence}; recent demand is unknown`;
  if (wanted === 0) return { reason: "no-peak", message: `Expecting ${worth} (${basis}); no pre-warm would pay` };
  if (buffer > 0 && scaleDown <= Math.ceil(estimate.demand)) {
    return { reason: "buffer", message: `Expecting ${worth}; asking for a buffer of ${replicas(buffer)} above that` };
  }
  const remark = remarkOn(wanted, range, estimate);
  if (expected.at > estimate.now && scaleUp > RISE * estimate.demand) {
    const when = localClock(expected.at, timezone);
    const isPlain = wanted >= Math.round(range[0]) && wanted <= INSURANCE * range[1] + 1;
    const action = isPlain ? "" : `asking for ${replicas(wanted)}${remark}, as `;
    const message = `Expecting ${worth} at ${when} (${basis}); ${action}a cold start takes ${formatDuration(coldStart + warmUp)}`;
    return { reason: "peak-ahead", message };
  }
  const lead = formatDuration(MINUTE * Math.ceil(computeLeadTime(settings) / MINUTE));
  return {
    reason: "peak-now",
    message: `Expecting ${worth} over the next ${lead} (${basis}); asking for ${replicas(wanted)}${remark}`,
  };
}

/** Why more is held than is worth keeping, if it is. */
function lingering({ held, marks, blind }: Memory, { quietWindow }: Settings): Why | undefined {
  if (held <= (marks.at(-1)?.replicas ?? 0)) return undefined;
  if (held <= keptWhileStale(blind)) {
    const until = `until past days show a fall, and for ${formatDuration(MAX_STALE)} at most`;
    return { reason: "demand-unknown", message: `Demand cannot be read, so asking for ${replicas(held)} ${until}` };
  }
  if (held > (marks[0]?.replicas ?? 0)) {
    return { reason: "work-in-flight", message: `Asking for ${replicas(held)} until the work in the queue is done` };
  }
  const message = `Asking for ${replicas(held)} until demand has stayed lower for ${formatDuration(quietWindow)}`;
  return { reason: "quiet-window", message };
}

function following({ basis, demand }: Estimate, wanted: number, blocked: Why): Why {
  if (basis.kind !== "present-demand" || basis.recommendation.scaleDown === 0) return blocked;
  const message = `Demand is ${formatLoad(demand)}; asking for ${replicas(wanted)}, ${OSCILLATING}. ${blocked.message}`;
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
