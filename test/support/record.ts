import { addToRecord } from "../../src/savings/record-store.ts";
import { detailSavings } from "../../src/savings/report/details.ts";
import { tallyRecords } from "../../src/savings/tally.ts";
import { HOUR, MINUTE } from "../../src/series/time.ts";
import { DEFAULT_SETTINGS } from "../../src/target/settings.ts";
import { daily, ID, scenario, workerOf } from "./scenario.ts";

const price = "4";

/** Eighty minutes around a peak of 20 replicas at 09:00, on targets that each meet it in their own way. */
export async function recordedMorning() {
  const { world, runTo, worker } = scenario({ from: "08:40", annotations: { price } });
  const others = {
    watched: { annotations: { mode: "observe" } },
    vain: { today: daily({}), annotations: { price } },
    surprised: { usual: daily({}), today: daily({ "09:00": 20, "09:30": 0 }) },
    slow: { coldStart: 15 * MINUTE, annotations: { price } },
    capped: { annotations: { "max-floor": "5" } },
  };
  for (const [name, options] of Object.entries(others)) world.add(workerOf({ name, ...options }));
  await runTo("09:59");
  return { world, worker };
}

/** Records two hours of a floor of 3, at $2 a replica-hour. */
export async function addIdleHours(table, from, rate = 0) {
  const setup = { mode: "active", price: 2, settings: { ...DEFAULT_SETTINGS, throughput: 1 } };
  for (let at = from; at < from + 2 * HOUR; at += MINUTE) {
    const demand = { start: at, step: MINUTE, values: Float64Array.of(rate) };
    await addToRecord(table, ID, { at, demand, floor: 3, replicas: 3, ready: 3, setup });
  }
}

/** What `savings` makes of one whole record. */
export function computeSavings(record, price?) {
  const range = { from: record.start, to: record.start + record.floor.length * MINUTE };
  return detailSavings(ID, tallyRecords([{ record, range }])[0], range, price);
}
