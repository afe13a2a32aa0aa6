import { slowedBy } from "../fleet/fleet.ts";
import type { Point, Policy, Score } from "./policy.ts";

/** A measured speed is often 10% off, so advice is also tested on replicas that are this much slower. */
export const SLOWER_BY = 0.1;

/** Two simulated runs of nearly the same policy differ by about this share of their score. */
const NOISE = 0.02;

/** What may differ in a cluster: a replica is slower than believed, or forewarm's floors come out one lower. */
export const STRESSES = ["slower", "lowerFloor"] as const;

export type Stress = (typeof STRESSES)[number];

/** An outcome, and what becomes of it under each stress. A policy with no floors has no `lowerFloor`. */
export type Stressed<P extends Point = Point> = P & { stressed?: Partial<Record<Stress, Point>> };

/** `policy` under each stress that bears on it. A floor of 1 stays, since without it there is no pre-warm to judge. */
export function applyStresses({ settings, floors }: Policy): [Stress, Policy][] {
  const slower: [Stress, Policy] = ["slower", { settings: slowedBy(1 + SLOWER_BY, settings), floors }];
  if (!floors.some((floor) => floor > Math.max(1, settings.base))) return [slower];
  return [slower, ["lowerFloor", { settings, floors: floors.map((floor) => (floor > 1 ? floor - 1 : floor)) }]];
}

export const underStress = (point: Stressed, stress: Stress): Point => point.stressed?.[stress] ?? point;

/** Whether `advice` scores no worse than `other` under any stress. */
export function holdsAgainst(advice: Stressed, other: Stressed, score: Score): boolean {
  return STRESSES.every(
    (stress) => score(underStress(advice, stress)) <= (1 + NOISE) * score(underStress(other, stress)),
  );
}
