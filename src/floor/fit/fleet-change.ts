import * as z from "zod";
import { isSized, readFleet } from "../../fleet/fleet.ts";
import type { Settings } from "../../target/settings.ts";

/** Measurements drift by a tenth or so. Past this factor, the simulations were of another fleet. */
const MATERIAL_CHANGE = 1.3;

export const fleetTraitsSchema = z.record(z.string(), z.union([z.number(), z.string()]));

type FleetTraits = z.infer<typeof fleetTraitsSchema>;

/** What a model's sizing and tuning depend on, of all that can be measured. */
export function describeFleet(settings: Settings): FleetTraits {
  if (!isSized(settings)) return {};
  const { throughput, concurrency, router, nodes } = readFleet(settings);
  return { throughput, concurrency, router, coldStart: settings.coldStart, podsPerNode: nodes?.pods ?? 1 };
}

export function isSameFleet(before: FleetTraits | undefined, now: FleetTraits): boolean {
  return Object.entries(before ?? {}).every(([name, value]) => {
    const ratio = Number(value) / Number(now[name]);
    return value === now[name] || Math.max(ratio, 1 / ratio) < MATERIAL_CHANGE;
  });
}
