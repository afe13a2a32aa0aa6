import { gpuHours } from "../fleet/capacity.ts";
import { readFleet } from "../fleet/fleet.ts";
import { resampleRates } from "../fleet/requests/arrivals.ts";
import { type DetailedOutcome, type InjectedFault, Simulation } from "../fleet/simulate.ts";
import type { Outcome } from "../fleet/workload.ts";
import { offeredLoad } from "../floor/load.ts";
import type { Series } from "../series/series.ts";
import { sum } from "../series/statistics.ts";
import { HOUR, type Instant, MINUTE, type TimeRange } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";

/** These names are public: they appear in `--json`. */
export const POLICY_NAMES = [
  "static",
  "keda",
  "keda-tuned",
  "keda-signal",
  "keda-cron",
  "forewarm",
  "forewarm-tuned",
  "slo",
  "perfect",
] as const;

export type PolicyName = (typeof POLICY_NAMES)[number];

/** Not every target has another signal to try, or an SLO that can be met. A ranking needs no yardstick. */
type Optional = "keda-signal" | "slo" | "perfect";

export type ByPolicy<T> = Record<Exclude<PolicyName, Optional>, T> & { [Name in Optional]?: T | undefined };

/** One way to scale: KEDA's settings, and a floor for each minute from the start of a period. */
export interface Policy {
  settings: Settings;
  floors: Int32Array;
}

export type PolicyResult = Policy & DetailedOutcome;

/** A place on the chart of cost against lateness. */
export type Point = Pick<Outcome, "billedHours" | "lateShare">;

/** Ranks outcomes. Lower is better. */
export type Score = (point: Point) => number;

/** The demand of one period. */
export interface Period {
  history: Series;
  range: TimeRange;
  /** For a ranking: forewarm learns less often, and searches look at fewer days. */
  isQuick?: boolean | undefined;
}

/** Leaves the floor at the base. */
export const NO_FLOORS = new Int32Array(0);

/** Without forewarm there are no floors, and nothing sets the order of a scale-in. */
export function kedaAlone(settings: Settings): Policy {
  return { settings: settings.scaleIn ? { ...settings, scaleIn: undefined } : settings, floors: NO_FLOORS };
}

/** `policy`, whose floors begin at `origin`, from `time` on. */
export function policyFrom({ settings, floors }: Policy, origin: Instant, time: Instant): Policy {
  return { settings, floors: floors.subarray((time - origin) / MINUTE) };
}

/** The offered load in replicas, for each minute. 1 keeps one warm replica exactly busy. */
export function loadInReplicas({ history, range }: Period, settings: Settings): Float64Array {
  const throughput = readFleet(settings).throughput;
  return resampleRates(offeredLoad(history, settings), range, MINUTE).map((rate) => rate / throughput);
}

/** The replica-hours of one value a minute. */
export const toReplicaHours = (replicas: Float64Array | Int32Array): number => (sum(replicas) * MINUTE) / HOUR;

/** The measure that the floor is tuned by: the hours billed, plus the late cost times the GPU time of the late work. */
export function scoreFor(load: Float64Array, settings: Settings): Score {
  const weight = settings.lateCost * gpuHours(settings, toReplicaHours(load));
  return ({ billedHours, lateShare }) => billedHours + weight * lateShare;
}

export interface Simulating extends Period {
  policies: readonly Policy[];
  incidents?: readonly InjectedFault[] | undefined;
}

export function simulatePolicies({ history, range, policies, incidents }: Simulating): PolicyResult[] {
  const simulation = new Simulation(history, range);
  return policies.map(({ settings, floors }) => ({
    settings,
    floors,
    ...simulation.runInDetail(floors, settings, incidents),
  }));
}

/** The item with the lowest score, and the first of them in a tie. There must be one. */
export function lowest<T>(items: readonly T[], score: (item: T) => number): T {
  return items
    .map((item) => ({ item, score: score(item) }))
    .reduce((best, each) => (each.score < best.score ? each : best)).item;
}
