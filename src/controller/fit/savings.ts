import type { ItemTable } from "../../platform/ports.ts";
import { findTotalledTo, lastMidnight, putDay, readDays } from "../../savings/day-store.ts";
import { findRecordStart, readRecord } from "../../savings/record-store.ts";
import { listRecorded } from "../../savings/recorded-targets.ts";
import { summarizeSavings } from "../../savings/summary.ts";
import { LEAD_IN } from "../../savings/tally.ts";
import { getWeek, lastWeek, putWeek } from "../../savings/week-store.ts";
import { alignDown, DAY, type Instant, isoTime } from "../../series/time.ts";
import { RECORD_SPAN } from "../../status/status.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { Ports } from "../ports.ts";
import { type Computations, IN_PROCESS } from "./computations.ts";

type SavingsPorts = Pick<Ports, "table" | "publisher" | "clock"> & { compute?: Computations };

/** The first day that has no totals yet, and may have a record. */
async function findNextDay(table: ItemTable, id: TargetId, now: Instant): Promise<Instant> {
  const next = (await findTotalledTo(table, id)) ?? (await findRecordStart(table, id)) ?? now;
  return alignDown(Math.max(next, now - RECORD_SPAN), DAY);
}

/** A pool with a reservation is simulated as a whole, so this also stores the day for the other members that lack it. */
async function totalDay(
  { table, clock, compute = IN_PROCESS }: SavingsPorts,
  id: TargetId,
  day: Instant,
): Promise<void> {
  const range = { from: day, to: day + DAY };
  const withLeadIn = { ...range, from: day - LEAD_IN };
  const own = await readRecord(table, id, withLeadIn);
  const pools = new Set<string | undefined>(own.setups.flatMap(({ reservation }) => reservation?.pool ?? []));
  const listed = pools.size > 0 ? (await listRecorded(table)).entries : [];
  const others = listed.filter(({ target, pool, to }) => target !== id && pools.has(pool) && to > day);
  const records = [own, ...(await Promise.all(others.map(({ target }) => readRecord(table, target, withLeadIn))))];
  const [tallies = [], ...theirs] = await compute.savings(records.map((record) => ({ record, range })));
  await putDay(table, id, day, tallies);
  const puts = others.map(async ({ target }, index) => {
    if ((await findNextDay(table, target, clock.now())) === day) await putDay(table, target, day, theirs[index] ?? []);
  });
  await Promise.all(puts);
}

/** Totals each day that has ended, and once a week sends and stores the last one. The next call resumes after a failure. */
export async function keepSavings(ports: SavingsPorts, target: TargetId): Promise<void> {
  const { table, publisher, clock } = ports;
  const now = clock.now();
  for (let day = await findNextDay(table, target, now); day < lastMidnight(now); day += DAY) {
    await totalDay(ports, target, day);
  }
  const week = lastWeek(now);
  if ((await getWeek(table, target))?.to === week.to) return;
  const savings = summarizeSavings(await readDays(table, target, week), week);
  const at = isoTime(now);
  if (savings.length > 0) {
    await publisher.events(savings.map((each) => ({ type: "WeeklySavings", detail: { target, at, ...each } })));
  }
  await putWeek(table, { version: 2, target, ...week, savings });
}
