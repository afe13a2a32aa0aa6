import { readFleet } from "../fleet/fleet.ts";
import { Simulation, type Timeline, withoutAutoscaler } from "../fleet/simulate.ts";
import { MINUTE } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";
import { highest, type Segment } from "./segments.ts";

// A record holds neither each request's wait nor the nodes. The simulator gives both, from the pods that really ran.

export type Requests = Pick<Timeline, "arrived" | "late">;

function simulatePods({ start, demand }: Segment, pods: Float64Array, settings: Settings): Timeline {
  const values = demand.map((rate, minute) => (Number.isNaN(pods[minute]) ? 0 : rate || 0));
  const range = { from: start, to: start + values.length * MINUTE };
  const fixed = withoutAutoscaler(settings, Math.max(1, highest(pods, 0, pods.length)));
  return new Simulation({ start, step: MINUTE, values }, range).runInDetail(Int32Array.from(pods), fixed).timeline;
}

/** The requests of each minute, and the late ones. A minute whose pods or demand are unknown has none. */
export function simulateLateness(segment: Segment): Requests {
  const { ready, settings } = segment;
  // The pods that a tick found became Ready within the minute before it.
  const pods = ready.map((count, minute) => Math.max(count, ready[minute + 1] || 0));
  const atOnce = { coldStart: 0, coldStartRange: undefined, warmUp: 0, podsPerNode: 1, nodeLinger: 0 };
  return simulatePods(segment, pods, { ...settings, ...atOnce });
}

/** The replicas that were paid for in each minute: the empty places on nodes too. */
export function simulateBill(segment: Segment): ArrayLike<number> {
  const { replicas, settings } = segment;
  return readFleet(settings).nodes ? simulatePods(segment, replicas, settings).billed : replicas;
}
