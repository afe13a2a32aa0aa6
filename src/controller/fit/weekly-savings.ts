import { readRecord } from "../../savings/record-store.ts";
import { getWeek, lastWeek, putWeek } from "../../savings/week-store.ts";
import { isoTime } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { Ports } from "../ports.ts";
import { type Computations, IN_PROCESS } from "./computations.ts";

/** Sends and stores a target's savings of the last week, once a week. After a failure, the next call tries again. */
export async function reportLastWeek(
  ports: Pick<Ports, "table" | "publisher" | "clock"> & { compute?: Computations },
  target: TargetId,
): Promise<void> {
  const { table, publisher, clock, compute = IN_PROCESS } = ports;
  const now = clock.now();
  const week = lastWeek(now);
  if ((await getWeek(table, target))?.to === week.to) return;
  const savings = await compute.savings(await readRecord(table, target, week));
  const at = isoTime(now);
  if (savings.length > 0) {
    await publisher.events(savings.map((each) => ({ type: "WeeklySavings", detail: { target, at, ...each } })));
  }
  await putWeek(table, { version: 1, target, ...week, savings });
}
