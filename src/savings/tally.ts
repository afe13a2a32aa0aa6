import * as z from "zod";
import { listGuesses } from "../backtest/basis.ts";
import { joinByMinute, shareAboveReservation } from "../capacity/bill.ts";
import { unmodelled } from "../fleet/modelled.ts";
import { groupBy, highest, sum } from "../series/statistics.ts";
import { alignDown, DAY, HOUR, MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import { PREFIX } from "../target/annotations.ts";
import { computeLeadTime, type Settings } from "../target/settings.ts";
import { type Comparison, compareSides, pairSides } from "./comparison.ts";
import { findRecordedPeaks, lateShareIn, MAX_LATE_SHARE, type Span } from "./peaks.ts";
import { type TargetRecord, timeAtMinute } from "./record.ts";
import { type Segment, splitIntoSegments } from "./segments.ts";

/** A record is read from this long before a range, so that the simulated fleet does not start afresh with it. */
export const LEAD_IN: Seconds = 2 * HOUR;

const side = z.object({
  replicaHours: z.number(),
  /** Counts of requests. */
  arrived: z.number(),
  late: z.number(),
  peaksMet: z.number(),
  peaksMissed: z.number(),
});

/** The sums over the part of one UTC day in which a target had one configuration and one price. */
export const tallySchema = z.object({
  mode: z.enum(["active", "observe"]),
  from: z.number().describe("Seconds since 1970"),
  to: z.number(),
  timezone: z.string(),
  price: z.number().optional().describe("Dollars a replica-hour"),
  recordedHours: z.number(),
  keda: side,
  forewarm: side,
  reservedHours: z.number().describe("The part of the difference between the two that lay within a reservation"),
  idleHours: z.number(),
  check: z.object({ observedHours: z.number(), simulatedHours: z.number() }),
  error: z
    .object({ bill: z.number(), metricAge: z.number(), variance: z.number() })
    .describe(
      "In replica-hours: the simulator less what ran, the effect of a metric's age, and the variance of chance",
    ),
  unmodelled: z.array(z.string()),
  missedPeaks: z.array(
    z.object({
      at: z.number(),
      needed: z.number().describe("Its highest demand, in replicas"),
      ready: z.number().describe("The Ready pods when it began"),
      lateShare: z.number(),
    }),
  ),
});

export type Tally = z.infer<typeof tallySchema>;

const toHours = (replicaMinutes: number): number => (replicaMinutes * MINUTE) / HOUR;
const mean = (values: readonly number[]): number => sum(values) / values.length;

/** As in a backtest, each of these makes the basis `assumed`, even if the simulated pods agree with the real ones. */
function listAssumptions(settings: Settings): string[] {
  return [
    ...unmodelled(settings).map(({ label, type }) => `${label} (${type})`),
    ...listGuesses(settings).map(({ flag }) => `${flag.replace("--", PREFIX)} (not set, so guessed)`),
  ];
}

function idleAt({ floor, replicas, need, mode, settings }: Segment, minute: number): number {
  const held = Math.min(floor[minute] ?? 0, mode === "active" ? (replicas[minute] ?? 0) : Number.POSITIVE_INFINITY);
  const needed = Math.ceil(highest(need, minute, minute + Math.ceil(computeLeadTime(settings) / MINUTE) + 1));
  return Math.max(0, held - Math.max(settings.base, needed));
}

/**
 * For each minute, the share of a target's saving that lay above its pool's reservation. The members' savings are
 * added up first, because together they may cross the reservation where none does alone. A member that is not in
 * `all` is taken to save nothing.
 */
function findBilledShares(all: readonly Comparison[]): (comparison: Comparison) => Float64Array {
  const changes = new Map<string, Map<number, number>>();
  const name = ({ mode, segment }: Comparison): string => `${mode} ${segment.reservation?.pool}`;
  const toChange = (comparison: Comparison): { start: number; values: Float64Array } => {
    const { segment, minutes, real, mode } = comparison;
    const { billed } = comparison[mode === "active" ? "keda" : "forewarm"];
    const values = new Float64Array(billed.length);
    const gpus = segment.reservation?.gpusPerReplica ?? 0;
    for (const minute of minutes) values[minute] = gpus * ((billed[minute] ?? 0) - (real.billed[minute] ?? 0));
    return { start: segment.start, values };
  };
  return (comparison) => {
    const { segment } = comparison;
    const { reservation, poolGpus } = segment;
    if (!reservation?.gpusPerReplica) return poolGpus.map(() => 1);
    const key = name(comparison);
    const change = changes.get(key) ?? joinByMinute(all.filter((each) => name(each) === key).map(toChange));
    changes.set(key, change);
    return poolGpus.map((recorded, minute) => {
      const inUse = recorded || (comparison.real.billed[minute] ?? 0) * reservation.gpusPerReplica;
      return shareAboveReservation(inUse, inUse + (change.get(timeAtMinute(segment, minute)) ?? 0), reservation.gpus);
    });
  };
}

function tallyMinutes(comparison: Comparison, minutes: number[], allPeaks: Span[], billedShares: Float64Array): Tally {
  const { segment, mode, real, runs } = comparison;
  const { settings, need, ready } = segment;
  const total = (values: Float64Array): number => sum(minutes.map((minute) => values[minute] ?? 0));
  const paid = (values: Float64Array): number =>
    toHours(sum(minutes.map((minute) => (values[minute] ?? 0) * (billedShares[minute] ?? 1))));
  const peaks = allPeaks.filter(({ from }) => minutes.includes(from));
  const pair = pairSides(comparison);
  const sumSide = (name: keyof typeof pair): Tally["keda"] => {
    const peaksMissed = peaks.filter((peak) => lateShareIn(peak, pair[name]) > MAX_LATE_SHARE).length;
    const [arrived, late] = [total(comparison[name].arrived), total(comparison[name].late)];
    const replicaHours = toHours(total(pair[name].billed));
    return { replicaHours, arrived, late, peaksMet: peaks.length - peaksMissed, peaksMissed };
  };
  const [keda, forewarm] = [sumSide("keda"), sumSide("forewarm")];
  const ran = comparison[mode === "active" ? "forewarm" : "keda"];
  const [fresh, stale] = [runs.fresh.map(paid), runs.stale.map(paid)];
  const squares = [fresh, stale].flatMap((hours) => hours.map((each) => (each - mean(hours)) ** 2));
  return {
    mode,
    from: timeAtMinute(segment, minutes[0] ?? 0),
    to: timeAtMinute(segment, (minutes.at(-1) ?? 0) + 1),
    timezone: settings.timezone,
    price: segment.price,
    recordedHours: toHours(minutes.length),
    keda,
    forewarm,
    reservedHours: keda.replicaHours - paid(pair.keda.billed) - (forewarm.replicaHours - paid(pair.forewarm.billed)),
    idleHours: toHours(sum(minutes.map((minute) => idleAt(segment, minute)))),
    check: { observedHours: toHours(total(real.pods)), simulatedHours: toHours(total(ran.pods)) },
    error: {
      bill: paid(ran.billed) - paid(real.billed),
      metricAge: (mean(stale) - mean(fresh)) / 2,
      // The real fleet would have been one more run, so add the variance of a run to that of their mean.
      variance: (sum(squares) / (squares.length - 2)) * (1 + 1 / squares.length),
    },
    unmodelled: listAssumptions(settings),
    missedPeaks: peaks
      .map((peak) => ({
        at: timeAtMinute(segment, peak.from),
        needed: highest(need, peak.from, peak.to),
        ready: ready[peak.from] || 0,
        lateShare: lateShareIn(peak, real),
      }))
      .filter(({ lateShare }) => lateShare > MAX_LATE_SHARE),
  };
}

/** The tallies of each record within its range. Give the members of a pool with a reservation together. */
export function tallyRecords(records: readonly { record: TargetRecord; range: TimeRange }[]): Tally[][] {
  const compared = records.map(({ record, range }) =>
    splitIntoSegments(record).flatMap((segment) => compareSides(segment, range)),
  );
  const findShares = findBilledShares(compared.flat());
  return compared.map((comparisons) =>
    comparisons.flatMap((comparison) => {
      const { segment, minutes } = comparison;
      const [peaks, shares] = [findRecordedPeaks(segment), findShares(comparison)];
      const days = groupBy(minutes, (minute) => alignDown(timeAtMinute(segment, minute), DAY));
      return [...days.values()].map((each) => tallyMinutes(comparison, each, peaks, shares));
    }),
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
