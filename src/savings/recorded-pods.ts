import { readFleet } from "../fleet/fleet.ts";
import { Simulation, type Timeline, withoutAutoscaler } from "../fleet/simulate.ts";
import { highest, sum } from "../series/statistics.ts";
import { MINUTE } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";
import type { Segment } from "./segments.ts";

// A record holds no request's wait, and not always the nodes. The simulator gives both, from the pods that really ran.

export type Requests = Pick<Timeline, "arrived" | "late">;

function simulatePods({ start, demand }: Segment, pods: Float64Array, settings: Settings): Timeline {
  const values = demand.map((rate, minute) => (Number.isNaN(pods[minute]) ? 0 : rate || 0));
  const range = { from: start, to: start + values.length * MINUTE };
  const fixed = withoutAutoscaler(settings, Math.max(1, highest(pods)));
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

export interface Bill {
  /** The replicas that were paid for in each minute: the empty places on nodes too. */
  billed: Float64Array;
  /** The share of a simulation's empty places that the target pays for. Other targets' pods filled the rest. */
  emptyShare: number;
}

/**
 * Bills each recorded node in full, and for `node-linger` longer. In a minute with no recorded nodes, the simulator
 * places the recorded pods under `settings`, which are those of the fleet that ran.
 */
export function findBill(segment: Segment, minutes: readonly number[], settings: Settings): Bill {
  const { replicas, nodes } = segment;
  const pool = readFleet(settings).nodes;
  if (!pool) return { billed: replicas, emptyShare: 1 };
  const alone = Float64Array.from(simulatePods(segment, replicas, settings).billed);
  const lingering = Math.round(pool.linger / MINUTE);
  const billed = alone.map((places, minute) =>
    Number.isNaN(nodes[minute]) ? places : pool.pods * highest(nodes, minute - lingering, minute + 1),
  );
  const countEmpty = (places: Float64Array): number =>
    sum(minutes.map((minute) => Math.max(0, (places[minute] ?? 0) - (replicas[minute] ?? 0))));
  const [empty, emptyAlone] = [countEmpty(billed), countEmpty(alone)];
  return { billed, emptyShare: empty < emptyAlone ? empty / emptyAlone : 1 };
}
