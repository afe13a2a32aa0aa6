import { isSized, readFleet, type Sized } from "../fleet/fleet.ts";
import { offeredLoad } from "../floor/load.ts";
import { type Instant, MINUTE } from "../series/time.ts";
import { borrowSpeed, type ConfigSnapshot } from "./config-snapshots.ts";
import { byColumn, type Column, minuteAt, type TargetRecord, timeAtMinute } from "./record.ts";

/** A late or skipped tick leaves a gap. A gap of up to this many minutes is filled with the value before it. */
const MAX_BRIDGE = 5;

/** The part of a record under one config snapshot, with its short gaps filled. */
export interface Segment extends Record<Column, Float64Array>, Omit<ConfigSnapshot, "from"> {
  start: Instant;
  settings: Sized;
  /** The offered load, in replicas. 0 in a gap. */
  need: Float64Array;
}

function bridged(values: Float64Array): Float64Array {
  const result = values.slice();
  let known = Number.NEGATIVE_INFINITY;
  values.forEach((value, minute) => {
    if (Number.isNaN(value)) return;
    if (minute - known <= MAX_BRIDGE + 1) result.fill(values[known] ?? 0, known + 1, minute);
    known = minute;
  });
  return result;
}

/** A snapshot with no throughput takes the speed of the next one that has it. If none has, it gives no segment. */
export function splitIntoSegments(record: TargetRecord): Segment[] {
  const { setups } = record;
  const columns = byColumn((column) => bridged(record[column]));
  // A model server's metrics end with its last pod, and with no pod nothing was served.
  columns.demand = columns.demand.map((rate, minute) =>
    Number.isNaN(rate) && columns.replicas[minute] === 0 ? 0 : rate,
  );
  return setups.flatMap(({ from, settings: recorded, ...snapshot }, index) => {
    const settings = borrowSpeed(recorded, setups.slice(index).find((each) => each.settings.throughput)?.settings);
    const first = Math.max(0, minuteAt(record, from));
    const end = Math.min(record.floor.length, minuteAt(record, setups[index + 1]?.from ?? Number.POSITIVE_INFINITY));
    if (!isSized(settings) || end <= first) return [];
    const load = offeredLoad({ start: record.start, step: MINUTE, values: columns.demand }, settings);
    const need = load.values.subarray(first, end).map((rate) => rate / readFleet(settings).throughput || 0);
    return {
      ...snapshot,
      start: timeAtMinute(record, first),
      settings,
      need,
      ...byColumn((name) => columns[name].subarray(first, end)),
    };
  });
}

/** A whole record, read with the config snapshot that was in force at `time`. */
export function segmentAround(record: TargetRecord, time: Instant): Segment | undefined {
  const inForce = splitIntoSegments(record).findLast(({ start }, index) => index === 0 || start <= time);
  return inForce && splitIntoSegments({ ...record, setups: [{ ...inForce, from: record.start }] })[0];
}
