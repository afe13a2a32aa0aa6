import { Simulation } from "../fleet/simulate.ts";
import { sum } from "../series/statistics.ts";
import { HOUR, MINUTE, type Seconds, WEEK } from "../series/time.ts";
import { MAX_COLD_START, type Settings } from "../target/settings.ts";
import { lowest, type Period, type Policy, policyFrom, toReplicaHours } from "./policy.ts";

/** How far the simulated replica-hours may be from the real ones, in all. */
const HOURS_TOLERANCE = 0.15;
/** The same, when the differences of all `BLOCK`s are added up. The right total at the wrong times fails this. */
export const SHAPE_TOLERANCE = 0.4;
/** Long enough to average out an HPA's swings, whose timing is chance. */
export const BLOCK: Seconds = 2 * HOUR;
/** `fitSetting` tries these multiples of a setting, and then refines the best one by the steps in `NEARER`. */
const FACTORS = [1, 1 / 8, 1 / 4, 1 / 2, 2, 4, 8];
const NEARER = [2 ** (1 / 2), 2 ** (1 / 4), 2 ** (1 / 8)];

/** Over the minutes in which the real replicas are known. */
export interface Agreement {
  observedHours: number;
  simulatedHours: number;
  /** The differences of all blocks, as a share of the real replica-hours. */
  shapeError: number;
  agrees: boolean;
}

/** The test that a backtest and the savings must both pass before their basis is `checked`. */
export function hoursAgree({
  observedHours,
  simulatedHours,
}: Pick<Agreement, "observedHours" | "simulatedHours">): boolean {
  return Math.abs(simulatedHours - observedHours) <= HOURS_TOLERANCE * observedHours;
}

/** Both have one value a minute. `observed` is NaN where it is not known. */
export function measureAgreement(observed: Float64Array, simulated: Int32Array): Agreement {
  const real = observed.map((replicas) => replicas || 0);
  const excess = observed.map((replicas, minute) => (simulated[minute] ?? 0) - replicas || 0);
  let apart = 0;
  for (let minute = 0; minute < excess.length; minute += BLOCK / MINUTE) {
    apart += Math.abs(sum(excess.subarray(minute, minute + BLOCK / MINUTE)));
  }
  const hours = { observedHours: toReplicaHours(real), simulatedHours: toReplicaHours(real) + toReplicaHours(excess) };
  const shapeError = apart / Math.max(1, sum(real));
  return { ...hours, shapeError, agrees: hoursAgree(hours) && shapeError <= SHAPE_TOLERANCE };
}

export function measureMisfit({ observedHours, simulatedHours, shapeError }: Agreement): number {
  return Math.abs(simulatedHours - observedHours) / (observedHours || 1) + shapeError;
}

const twoDigits = (value: number): number => Number(value.toPrecision(2));

export function mapStartTimes(settings: Settings, change: (time: Seconds) => Seconds): Settings {
  const { coldStart, modelLoad, coldStartRange: range } = settings;
  const coldStartRange = range && { fastest: change(range.fastest), slowest: change(range.slowest) };
  return { ...settings, coldStart: change(coldStart), modelLoad: modelLoad && change(modelLoad), coldStartRange };
}

export const withColdStartTimes = (settings: Settings, factor: number): Settings =>
  mapStartTimes(settings, (time) => Math.min(MAX_COLD_START, Math.round(time * factor)));

/**
 * The settings that the user may have given wrongly. `throughput` changes how many requests run at once, and `speed`
 * how long each takes.
 */
const SUSPECTS = {
  throughput: (settings, factor) => ({
    ...settings,
    throughput: settings.throughput && twoDigits(settings.throughput * factor),
  }),
  speed: (settings, factor) => ({
    ...settings,
    throughput: settings.throughput && twoDigits(settings.throughput * factor),
    serviceTime: settings.serviceTime && twoDigits(settings.serviceTime / factor),
  }),
  "cold-start": withColdStartTimes,
} satisfies Record<string, (settings: Settings, factor: number) => Settings>;

export type Suspect = keyof typeof SUSPECTS;

export function listSuspects({ serviceTime }: Settings): Suspect[] {
  return serviceTime === undefined ? ["throughput", "cold-start"] : ["throughput", "speed", "cold-start"];
}

export interface SettingFit extends Agreement {
  suspect: Suspect;
  settings: Settings;
}

export interface Fitting extends Period {
  policy: Policy;
  observed: Float64Array;
  suspect: Suspect;
}

/** The value of one setting that brings the simulation nearest to the last week of real replicas. */
export function fitSetting({ history, range, policy, observed, suspect }: Fitting): SettingFit {
  const last = observed.findLastIndex((replicas) => replicas >= 0) + 1;
  const first = Math.max(0, last - WEEK / MINUTE);
  const week = { from: range.from + first * MINUTE, to: range.from + last * MINUTE };
  const simulation = new Simulation(history, week);
  const { floors } = policyFrom(policy, range.from, week.from);
  const fitAt = (factor: number): SettingFit & { factor: number } => {
    const settings = SUSPECTS[suspect](policy.settings, factor);
    const { replicas } = simulation.runInDetail(floors, settings).timeline;
    return { suspect, factor, settings, ...measureAgreement(observed.subarray(first, last), replicas) };
  };
  return NEARER.reduce(
    (best, step) => lowest([best, fitAt(best.factor / step), fitAt(best.factor * step)], measureMisfit),
    lowest(FACTORS.map(fitAt), measureMisfit),
  );
}
