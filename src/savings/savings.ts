import { HOURS_TOLERANCE } from "../backtest/check.ts";
import { unmodelled } from "../fleet/modelled.ts";
import { aboveBase, Simulation } from "../fleet/simulate.ts";
import { type DayNumber, wallTime } from "../series/calendar.ts";
import { sum } from "../series/statistics.ts";
import { DAY, HOUR, type Instant, isoTime, MINUTE, type Seconds } from "../series/time.ts";
import type { Mode } from "../target/annotations.ts";
import { leadTimeOf } from "../target/settings.ts";
import { lateShareIn, MAX_LATE_SHARE, peaksOf, type Span } from "./peaks.ts";
import type { TargetRecord } from "./record.ts";
import { type Requests, simulateBill, simulateLateness } from "./recorded-pods.ts";
import { highest, type Stretch, stretchesOf } from "./segments.ts";

/** Less says nothing of a fleet whose pods take minutes to start. */
const MIN_RECORDED: Seconds = HOUR;

/** KEDA alone, or with forewarm's floors. */
export interface Side {
  /** As billed: the empty places on nodes count too. */
  replicaHours: number;
  /** Simulated on both sides, since nothing records each request's wait. */
  lateShare: number;
  peaksMet: number;
  peaksMissed: number;
}

export interface RecordedPeak {
  at: Instant;
  /** Its highest demand, in replicas. */
  needed: number;
  /** The Ready pods when it began. */
  ready: number;
  /** The share of its requests that those pods served late. */
  lateShare: number;
}

/**
 * What the floors bought while a target was in one mode. In `active` mode the replica-hours and peaks of `forewarm`
 * are real and those of `keda` simulated. In `observe` mode it is the other way round.
 */
export interface Savings {
  mode: Mode;
  from: Instant;
  to: Instant;
  /** The time between those for which both the demand and the replicas are known. Nothing else counts. */
  recordedHours: number;
  keda: Side;
  forewarm: Side;
  /** Below zero for a loss. */
  savedHours: number;
  /** Only with a price, and when the basis is `checked`. */
  savedDollars?: number | undefined;
  /** `unclear` when the difference is within the simulator's error, or the basis is not `checked`. */
  outcome: "gain" | "loss" | "unclear";
  basis: "assumed" | "checked" | "contradicted";
  /** The pods that really ran, and the simulator's figure for the same floors. */
  check: { observedHours: number; simulatedHours: number };
  /** The triggers that the simulator cannot model. */
  unmodelled: string[];
  /** The replica-hours of floors above the base that no demand needed, then or within the next lead time. */
  idleHours: number;
  /** Those that the real pods missed, in order. */
  missedPeaks: RecordedPeak[];
  /** The replica-hours of each local date. */
  days: { date: string; keda: number; forewarm: number }[];
}

/** Sums over one stretch's recorded minutes, for real pods or for a simulation's. */
interface Tally {
  podHours: number;
  /** What is billed, in all and for each minute. */
  hours: number;
  billed: ArrayLike<number>;
  /** Requests. */
  arrived: number;
  late: number;
  /** For each peak. */
  lateShares: number[];
}

interface Account {
  stretch: Stretch;
  minutes: number[];
  peaks: Span[];
  idleHours: number;
  real: Tally;
  keda: Tally;
  forewarm: Tally;
}

const hoursOf = (replicaMinutes: number): number => (replicaMinutes * MINUTE) / HOUR;

function idleAt({ floor, replicas, need, mode, settings }: Stretch, minute: number): number {
  const held = Math.min(floor[minute] ?? 0, mode === "active" ? (replicas[minute] ?? 0) : Number.POSITIVE_INFINITY);
  const needed = Math.ceil(highest(need, minute, minute + Math.ceil(leadTimeOf(settings) / MINUTE) + 1));
  return Math.max(0, held - Math.max(settings.base, needed));
}

function accountOf(stretch: Stretch): Account[] {
  const { start, settings, need, demand, floor, replicas } = stretch;
  const isRecorded = (minute: number): boolean =>
    [demand, floor, replicas].every((column) => !Number.isNaN(column[minute] ?? Number.NaN));
  const minutes = [...need.keys()].filter(isRecorded);
  const last = minutes.at(-1);
  if (last === undefined) return [];
  const total = (values: ArrayLike<number>): number => sum(minutes.map((minute) => values[minute] ?? 0));
  const peaks = peaksOf(stretch).filter(({ from, to }) => isRecorded(from) && isRecorded(to - 1));
  const tally = (pods: ArrayLike<number>, billed: ArrayLike<number>, requests: Requests): Tally => ({
    podHours: hoursOf(total(pods)),
    hours: hoursOf(total(billed)),
    billed,
    arrived: total(requests.arrived),
    late: total(requests.late),
    lateShares: peaks.map((peak) => lateShareIn(peak, requests)),
  });

  const range = { from: start, to: start + (last + 1) * MINUTE };
  const simulation = new Simulation({ start, step: MINUTE, values: demand }, range);
  const simulated = (floors: ArrayLike<number>): Tally => {
    const { timeline } = simulation.runInDetail(floors, settings);
    // A tick sees a minute's start, and a timeline its end.
    const atStart = (values: ArrayLike<number>): Float64Array =>
      Float64Array.from(values, (_, minute) => values[Math.max(0, minute - 1)] ?? 0);
    return tally(atStart(timeline.replicas), atStart(timeline.billed), timeline);
  };
  return [
    {
      stretch,
      minutes,
      peaks,
      idleHours: hoursOf(sum(minutes.map((minute) => idleAt(stretch, minute)))),
      real: tally(replicas, simulateBill(stretch), simulateLateness(stretch)),
      keda: simulated([]),
      forewarm: simulated(aboveBase(floor, settings)),
    },
  ];
}

function missedPeaksOf({ stretch: { start, need, ready }, peaks, real }: Account): RecordedPeak[] {
  return peaks
    .map(({ from, to }, index) => ({
      at: start + from * MINUTE,
      needed: highest(need, from, to),
      ready: ready[from] || 0,
      lateShare: real.lateShares[index] ?? 0,
    }))
    .filter(({ lateShare }) => lateShare > MAX_LATE_SHARE);
}

function daysOf(accounts: readonly Account[], mode: Mode): Savings["days"] {
  const days = new Map<DayNumber, Savings["days"][number]>();
  for (const { stretch, minutes, real, keda, forewarm } of accounts) {
    const [alone, withFloors] = mode === "active" ? [keda, real] : [real, forewarm];
    for (const minute of minutes) {
      const number = Math.floor(wallTime(stretch.start + minute * MINUTE, stretch.settings.timezone) / DAY);
      const day = days.get(number) ?? { date: isoTime(number * DAY).slice(0, 10), keda: 0, forewarm: 0 };
      day.keda += hoursOf(alone.billed[minute] ?? 0);
      day.forewarm += hoursOf(withFloors.billed[minute] ?? 0);
      days.set(number, day);
    }
  }
  return [...days.values()];
}

/** The simulator's replica-hours beside the real ones, as a share of those. Above zero when it ran more. */
export function errorOf({ observedHours, simulatedHours }: Savings["check"]): number {
  return observedHours === simulatedHours ? 0 : (simulatedHours - observedHours) / (observedHours || simulatedHours);
}

function savingsIn(mode: Mode, accounts: readonly Account[], price: number | undefined): Savings[] {
  const total = (of: (account: Account) => number): number => sum(accounts.map(of));
  const recordedHours = hoursOf(total(({ minutes }) => minutes.length));
  if (recordedHours * HOUR < MIN_RECORDED) return [];
  const ran = mode === "active" ? "forewarm" : "keda";
  const sideOf = (name: "keda" | "forewarm"): Side => {
    const pods = name === ran ? "real" : name;
    const lateShares = accounts.flatMap((account) => account[pods].lateShares);
    const peaksMissed = lateShares.filter((share) => share > MAX_LATE_SHARE).length;
    return {
      replicaHours: total((account) => account[pods].hours),
      lateShare: Math.min(1, total((account) => account[name].late) / total((account) => account[name].arrived) || 0),
      peaksMet: lateShares.length - peaksMissed,
      peaksMissed,
    };
  };
  const [keda, forewarm] = [sideOf("keda"), sideOf("forewarm")];
  const check = {
    observedHours: total(({ real }) => real.podHours),
    simulatedHours: total((each) => each[ran].podHours),
  };
  const billError = total((account) => account[ran].hours - account.real.hours);
  const unknown = [
    ...new Set(
      accounts.flatMap(({ stretch }) => unmodelled(stretch.settings).map(({ label, type }) => `${label} (${type})`)),
    ),
  ];
  const basis =
    unknown.length > 0 ? "assumed" : Math.abs(errorOf(check)) <= HOURS_TOLERANCE ? "checked" : "contradicted";
  const savedHours = keda.replicaHours - forewarm.replicaHours;
  // In observe mode with no floor, the two differ by exactly the error, which rounding must not tip.
  const isClear = basis === "checked" && Math.abs(savedHours) > Math.abs(billError) + 1e-6;
  const times = accounts.flatMap(({ stretch, minutes }) =>
    [minutes[0] ?? 0, (minutes.at(-1) ?? 0) + 1].map((minute) => stretch.start + minute * MINUTE),
  );
  return [
    {
      mode,
      from: Math.min(...times),
      to: Math.max(...times),
      recordedHours,
      keda,
      forewarm,
      savedHours,
      savedDollars: isClear && price !== undefined ? savedHours * price : undefined,
      outcome: isClear ? (savedHours > 0 ? "gain" : "loss") : "unclear",
      basis,
      check,
      unmodelled: unknown,
      idleHours: total(({ idleHours }) => idleHours),
      missedPeaks: accounts.flatMap(missedPeaksOf),
      days: daysOf(accounts, mode),
    },
  ];
}

/**
 * One result for each mode that the target was in, since what was saved and what would have been must not be added.
 * The time for which it was paused counts in neither.
 */
export function savingsOf(record: TargetRecord, price = record.setups.at(-1)?.price): Savings[] {
  const stretches = stretchesOf(record);
  return (["active", "observe"] as const).flatMap((mode) =>
    savingsIn(mode, stretches.filter((stretch) => stretch.mode === mode).flatMap(accountOf), price),
  );
}

/** Why a record gives no savings. */
export function obstacleOf({ setups, replicas, demand }: TargetRecord): string {
  if (setups.length === 0) return "nothing was recorded in this period";
  if (setups.every(({ mode }) => mode === "paused")) return "it was paused throughout";
  if (replicas.every(Number.isNaN)) return "its replicas could not be counted";
  if (demand.every(Number.isNaN)) return "its demand could not be read";
  if (!setups.some(({ settings }) => settings.throughput))
    return "its throughput is neither annotated nor measured yet";
  return "less than an hour of it was recorded";
}
