// Each fit learns its target again, and keeps what the new readings cannot show.

import type { Demand } from "../../demand/demand.ts";
import { estimateWeights } from "../../demand/token-log.ts";
import { isSized, type Replica, readFleet, slowness, tokenTimeAt } from "../../fleet/fleet.ts";
import { readAnnotations, withAnnotations } from "../../target/annotations.ts";
import { weighsTokens } from "../../target/metrics/source.ts";
import { errorMessage } from "../../text/failure.ts";
import { type LearnRequest, learnTarget } from "../learn/learn.ts";
import { type Estimate, type Estimates, type Learned, NOTHING_LEARNED, writeEstimates } from "../learn/learned.ts";
import { NEVER_FULL } from "../learn/replica.ts";
import type { Measurements } from "./measure.ts";
import { rounded } from "./samples.ts";

function multiply(estimate: Estimate, factor: number): Estimate {
  const { value, range } = estimate;
  return {
    ...estimate,
    value: value.replace(/[\d.]+/, (amount) => String(rounded(Number(amount) * factor))),
    range: range && { low: range.low * factor, high: range.high && range.high * factor },
  };
}

/** The same curve for a replica that is `speed` times as fast, with its tokens `tokenSpeed` times as fast. */
function speedUp(estimates: Estimates, speed: number, tokenSpeed: number): Estimates {
  const factors: Record<string, number> = {
    throughput: speed,
    "service-time": 1 / speed,
    "token-time": 1 / tokenSpeed,
  };
  return Object.fromEntries(
    Object.entries(estimates).map(([name, each]) => [name, factors[name] ? multiply(each, factors[name]) : each]),
  );
}

function readReplica(estimates: Estimates): Replica | undefined {
  const settings = withAnnotations(readAnnotations(writeEstimates(estimates)));
  return isSized(settings) ? readFleet(settings).replica : undefined;
}

/**
 * Pods that were never full show their speed but not their limit, and floors that are too high keep them so. The
 * earlier curve then keeps its batch, at the speed that the pods have now.
 */
function keepLimit(known: Estimates, fresh: Estimates): Estimates | undefined {
  if (!fresh.throughput?.lowerBound) return undefined;
  const [before, now] = [readReplica(known), readReplica(fresh)];
  if (!before || !now || now.maxBatch >= before.maxBatch) return undefined;
  const time = (replica: Replica): number => replica.soloTime * slowness(replica, now.maxBatch);
  const tokenSpeed = tokenTimeAt(before, now.maxBatch) / tokenTimeAt(now, now.maxBatch);
  const scaled = speedUp(known, time(before) / time(now), tokenSpeed > 0 && tokenSpeed < Infinity ? tokenSpeed : 1);
  const { throughput, "max-batch": batch, "service-time": alone, "token-time": token } = scaled;
  const from = "the batch that was measured before, at the pods' present speed";
  return {
    ...(throughput && { throughput: { ...throughput, from } }),
    ...(batch && { "max-batch": batch }),
    ...(alone && { "service-time": alone }),
    ...(token && { "token-time": token }),
  };
}

/** Learns from the pods of the workload's present revision. Never throws: `known` stands where nothing was learned. */
export async function relearn(
  demand: Demand,
  request: Pick<LearnRequest, "target" | "source" | "range">,
  { revision, tokens }: Measurements,
  known: Learned = NOTHING_LEARNED,
): Promise<Learned> {
  const { source } = request;
  const weights = tokens && weighsTokens(source) ? estimateWeights(tokens, source.meanRequest) : undefined;
  try {
    const { learned } = await learnTarget(demand, { ...request, since: revision?.since, weights });
    const fresh = learned.settings;
    if (!fresh.throughput) return { ...learned, settings: { ...known.settings, ...fresh } };
    // A replica without a batch must not inherit the last one's.
    const { "max-batch": _, "token-time": __, ...kept } = known.settings;
    const settings = { ...kept, ...fresh, ...keepLimit(known.settings, fresh) };
    const warnings = learned.warnings.filter((text) => settings.throughput?.lowerBound || text !== NEVER_FULL);
    return { ...learned, settings, warnings };
  } catch (error) {
    return { ...known, warnings: [`The pods' history could not be read: ${errorMessage(error)}`] };
  }
}
