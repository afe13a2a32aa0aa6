import { chooseRouter, readFleet } from "../model/fleet.ts";
import type { Settings } from "../model/settings.ts";

/** Halfin and Whitt's chance to wait, with β spare slots for each root of the load, is near exp(-1.2β - 0.31β²). */
const [LINEAR, SQUARE] = [1.2, 0.31];

/** Service times that spread by 70% make waits this share of those with exponential ones. */
const VARIABILITY = 0.75;

/** From demand, in replicas' worth, to the replicas that serve it in time. Not rounded. */
export type Staffing = (load: number) => number;

/**
 * The square-root staffing rule: at most `lateShare` of requests that arrive at random wait past `maxWait`. On one
 * queue, a large fleet needs next to no headroom. With a queue at each pod, every pod needs that of a fleet of one.
 */
export function staffingOf(settings: Settings, lateShare: number): Staffing {
  const slots = Math.max(1, readFleet(settings).concurrency);
  const patience = settings.maxWait / (VARIABILITY * readFleet(settings).replica.soloTime);
  const goal = -Math.log(lateShare);
  const spareSlots = (busy: number): number => {
    const root = Math.sqrt(busy);
    const slope = LINEAR + root * patience;
    return (root * 2 * goal) / (slope + Math.sqrt(slope * slope + 4 * SQUARE * goal));
  };
  if (chooseRouter(settings) === "shared-queue") return (load) => load + spareSlots(load * slots) / slots;
  let busy = slots;
  for (let round = 0; round < 20; round++) busy = (busy * slots) / (busy + spareSlots(busy));
  return (load) => (load * slots) / busy;
}
