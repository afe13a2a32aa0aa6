import type { Settings } from "../target/settings.ts";
import { isMetric } from "../target/triggers/trigger.ts";

/** More than a model server batches. A replica that seems to hold so many at once has its throughput in tokens. */
const MAX_SLOTS = 1024;
/** What such a replica is taken to hold, where no trigger tells. */
const ASSUMED_SLOTS = 16;

/** People set a concurrency threshold near the number of requests that a replica holds. */
function likelySlots({ scaling }: Settings): number {
  const inside = scaling.triggers.filter(isMetric).find(({ signal }) => signal === "inside" || signal === "running");
  return Math.max(1, inside?.threshold ?? ASSUMED_SLOTS);
}

/** A guess at the tokens in a request, when the throughput is too high to be in requests and no size is known. */
export function assumedRequestSize(settings: Settings): number | undefined {
  const { requestSize, throughput = 0, serviceTime = 0 } = settings;
  const held = throughput * serviceTime;
  if (requestSize !== undefined || held <= MAX_SLOTS) return undefined;
  const slots = likelySlots(settings);
  // A trigger that aims at hundreds of requests a replica bears out that it holds so many.
  return slots < MAX_SLOTS / 4 ? held / slots : undefined;
}

/**
 * The units of demand in a mean request. Demand and `throughput` share one unit, which is nearly always the request.
 * Queues, slots, thresholds and `serviceTime` are always in requests, so divide by this before they meet.
 */
export function readRequestSize(settings: Settings): number {
  return settings.requestSize ?? assumedRequestSize(settings) ?? 1;
}
