import { hoursAgree } from "../backtest/check.ts";
import { unmodelled } from "../fleet/modelled.ts";
import { aboveBase, Simulation } from "../fleet/simulate.ts";
import { type DayNumber, wallTime } from "../series/calendar.ts";
import { sum } from "../series/statistics.ts";
import { DAY, HOUR, isoTime, MINUTE, type Seconds } from "../series/time.ts";
import type { Mode } from "../target/annotations.ts";
import { computeLeadTime } from "../target/settings.ts";
import { findRecordedPeaks, lateShareIn, MAX_LATE_SHARE, type Span } from "./peaks.ts";
import type { TargetRecord } from "./record.ts";
import { type Requests, simulateBill, simulateLateness } from "./recorded-pods.ts";
import { highest, type Segment, splitIntoSegments } from "./segments.ts";
import type { RecordedPeak, Savings } from "./summary.ts";

/** A shorter record gives no savings, because pods take minutes to start. */
const MIN_RECORDED: Seconds = HOUR;

/** Sums over one segment's recorded minutes, for real pods or for a simulation's. */
interface Tally {
  podHours: number;
  /** What is billed, in all and for each minute. */
  hours: number;
  billed: ArrayLike<number>;
  /** Counts of requests. */
  arrived: number;
  late: number;
  /** The share of each peak's requests that were late. */
  lateShares: number[];
}

/** One segment three ways: as it ran, simulated with KEDA alone, and simulated with the recorded floors. */
interface Comparison {
  segment: Segment;
  minutes: number[];
  peaks: Span[];
  idleHours: number;
  real: Tally;
  keda: Tally;
  forewarm: Tally;
}

const toHours = (replicaMinutes: number): number => (replicaMinutes * MINUTE) / HOUR;

function idleAt({ floor, replicas, need, mode, settings }: Segment, minute: number): number {
  const held = Math.min(floor[minute] ?? 0, mode === "active" ? (replicas[minute] ?? 0) : Number.POSITIVE_INFINITY);
  const needed = Math.ceil(highest(need, minute, minute + Math.ceil(computeLeadTime(settings) / MINUTE) + 1));
  return Math.max(0, held - Math.max(settings.base, needed));
}

function compareSides(segment: Segment): Comparison[] {
  const { start, settings, need, demand, floor, replicas } = segment;
  const isRecorded = (minute: number): boolean =>
    [demand, floor, replicas].every((column) => !Number.isNaN(column[minute] ?? Number.NaN));
  const minutes = [...need.keys()].filter(isRecorded);
  const last = minutes.at(-1);
  if (last === undefined) return [];
  const total = (values: ArrayLike<number>): number => sum(minutes.map((minute) => values[minute] ?? 0));
  const peaks = findRecordedPeaks(segment).filter(({ from, to }) => isRecorded(from) && isRecorded(to - 1));
  const tally = (pods: ArrayLike<number>, billed: ArrayLike<number>, requests: Requests): Tally => ({
    podHours: toHours(total(pods)),
    hours: toHours(total(billed)),
    billed,
    arrived: total(requests.arrived),
    late: total(requests.late),
    lateShares: peaks.map((peak) => lateShareIn(peak, requests)),
  });

  const range = { from: start, to: start + (last + 1) * MINUTE };
  const simulation = new Simulation({ start, step: MINUTE, values: demand }, range);
  const simulated = (floors: ArrayLike<number>): Tally => {
    const { timeline } = simulation.runInDetail(floors, settings);
    // The record counts pods at the start of a minute, and the simulator at its end.
    const atStart = (values: ArrayLike<number>): Float64Array =>
      Float64Array.from(values, (_, minute) => values[Math.max(0, minute - 1)] ?? 0);
    return tally(atStart(timeline.replicas), atStart(timeline.billed), timeline);
  };
  return [
    {
      segment,
      minutes,
      peaks,
      idleHours: toHours(sum(minutes.map((minute) => idleAt(segment, minute)))),
      real: tally(replicas, simulateBill(segment), simulateLateness(segment)),
      keda: simulated([]),
      forewarm: simulated(aboveBase(floor, settings)),
    },
  ];
}

function listMissedPeaks({ segment: { start, need, ready }, peaks, real }: Comparison): RecordedPeak[] {
  return peaks
    .map(({ from, to }, index) => ({
      at: start + from * MINUTE,
      needed: highest(need, from, to),
      ready: ready[from] || 0,
      lateShare: real.lateShares[index] ?? 0,
    }))
    .filter(({ lateShare }) => lateShare > MAX_LATE_SHARE);
}

function sumByDay(comparisons: readonly Comparison[], mode: Mode): Savings["days"] {
  const days = new Map<DayNumber, Savings["days"][number]>();
  for (const { segment, minutes, real, keda, forewarm } of comparisons) {
    const [alone, withFloors] = mode === "active" ? [keda, real] : [real, forewarm];
    for (const minute of minutes) {
      const number = Math.floor(wallTime(segment.start + minute * MINUTE, segment.settings.timezone) / DAY);
      const day = days.get(number) ?? { date: isoTime(number * DAY).slice(0, 10), keda: 0, forewarm: 0 };
      day.keda += toHours(alone.billed[minute] ?? 0);
      day.forewarm += toHours(withFloors.billed[minute] ?? 0);
      days.set(number, day);
    }
  }
  return [...days.values()];
}

/** The simulator's error as a share of the real replica-hours. Above zero when the simulator gives too many. */
export function measureSimulatorError({ observedHours, simulatedHours }: Savings["check"]): number {
  return observedHours === simulatedHours ? 0 : (simulatedHours - observedHours) / (observedHours || simulatedHours);
}

function savingsIn(mode: Mode, comparisons: readonly Comparison[], price: number | undefined): Savings[] {
  const total = (of: (comparison: Comparison) => number): number => sum(comparisons.map(of));
  const recordedHours = toHours(total(({ minutes }) => minutes.length));
  if (recordedHours * HOUR < MIN_RECORDED) return [];
  const ran = mode === "active" ? "forewarm" : "keda";
  const sumSide = (name: "keda" | "forewarm"): Savings["keda"] => {
    const pods = name === ran ? "real" : name;
    const lateShares = comparisons.flatMap((comparison) => comparison[pods].lateShares);
    const peaksMissed = lateShares.filter((share) => share > MAX_LATE_SHARE).length;
    return {
      replicaHours: total((comparison) => comparison[pods].hours),
      lateShare: Math.min(
        1,
        total((comparison) => comparison[name].late) / total((comparison) => comparison[name].arrived) || 0,
      ),
      peaksMet: lateShares.length - peaksMissed,
      peaksMissed,
    };
  };
  const [keda, forewarm] = [sumSide("keda"), sumSide("forewarm")];
  const check = {
    observedHours: total(({ real }) => real.podHours),
    simulatedHours: total((each) => each[ran].podHours),
  };
  const billError = total((comparison) => comparison[ran].hours - comparison.real.hours);
  const unknown = [
    ...new Set(
      comparisons.flatMap(({ segment }) => unmodelled(segment.settings).map(({ label, type }) => `${label} (${type})`)),
    ),
  ];
  const basis = unknown.length > 0 ? "assumed" : hoursAgree(check) ? "checked" : "contradicted";
  const savedHours = keda.replicaHours - forewarm.replicaHours;
  // In observe mode with no floor, the saving equals the error. The 1e-6 stops rounding from making that a gain.
  const isClear = basis === "checked" && Math.abs(savedHours) > Math.abs(billError) + 1e-6;
  const times = comparisons.flatMap(({ segment, minutes }) =>
    [minutes[0] ?? 0, (minutes.at(-1) ?? 0) + 1].map((minute) => segment.start + minute * MINUTE),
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
      missedPeaks: comparisons.flatMap(listMissedPeaks),
      days: sumByDay(comparisons, mode),
    },
  ];
}

/**
 * One result for each mode that the target was in, since what was saved and what would have been must not be added.
 * The time for which it was paused counts in neither.
 */
export function computeSavings(record: TargetRecord, price = record.setups.at(-1)?.price): Savings[] {
  const segments = splitIntoSegments(record);
  return (["active", "observe"] as const).flatMap((mode) =>
    savingsIn(mode, segments.filter((segment) => segment.mode === mode).flatMap(compareSides), price),
  );
}

/** Why a record gives no savings. */
export function explainNoSavings({ setups, replicas, demand }: TargetRecord): string {
  if (setups.length === 0) return "nothing was recorded in this period";
  if (setups.every(({ mode }) => mode === "paused")) return "it was paused throughout";
  if (replicas.every(Number.isNaN)) return "its replicas could not be counted";
  if (demand.every(Number.isNaN)) return "its demand could not be read";
  if (!setups.some(({ settings }) => settings.throughput))
    return "its throughput is neither annotated nor measured yet";
  return "less than an hour of it was recorded";
}
