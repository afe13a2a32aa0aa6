import { TARGET_METRICS } from "../../../src/controller/report/metrics.ts";
import { HALF_BLOCKS_KEPT } from "./record.ts";
import { sizeOf } from "./table.ts";
import { indexes, indexIn, KINDS, kindOf } from "./targets.ts";

const HOURS = 730;
const TICKS = HOURS * 60;
const DECISIONS_KEPT = 35 * 24 * 60;

/** List prices in us-east-1, in dollars, with no free tier and no discount for volume. docs/benchmarks.md states them. */
const PRICES = {
  metrics: ["CloudWatch metrics published", 0.3],
  metricReads: ["CloudWatch metrics read", 0.01 / 1000],
  metricPuts: ["PutMetricData calls", 0.01 / 1000],
  reads: ["DynamoDB read units", 0.125 / 1e6],
  writes: ["DynamoDB write units", 0.625 / 1e6],
  storedGb: ["DynamoDB GB stored and backed up", 0.25 + 0.2],
  queueCalls: ["SQS requests", 0.4 / 1e6],
  events: ["EventBridge events", 1 / 1e6],
  logGb: ["Log GB taken in and kept", 0.5 + 0.03],
  gbSeconds: ["Lambda GB-seconds, arm64", 0.0000133334],
  invocations: ["Lambda requests", 0.2 / 1e6],
};

/** The mean month of the `chosen` among `size` targets: what was used for them, and their share of the rest. */
function monthOf(used, perMonth: number, size: number, chosen: (index: number) => boolean) {
  const count = indexes(0, size).filter(chosen).length;
  return used.map(({ item, amount, subject }) => {
    const index = indexIn(subject);
    return { item, amount: amount * perMonth * (Number.isNaN(index) ? 1 / size : Number(chosen(index)) / count) };
  });
}

/** What the table and CloudWatch hold. Each decision of this tick stands for 35 days of them. */
export function holdings({ rows, metrics }, at: number) {
  const stored = [...rows].map(([key, row]) => {
    const others = key.startsWith("record/") ? HALF_BLOCKS_KEPT : 1;
    const copies = key.startsWith("decisions/") ? DECISIONS_KEPT * Number(Number(row.sk.S) >= at) : others;
    return { item: "storedGb", amount: (copies * (sizeOf(row) + 100)) / 1024 ** 3, subject: key };
  });
  return [...stored, ...[...metrics].map((subject) => ({ item: "metrics", amount: 1, subject }))];
}

/** A month in which every tick is like this one, and every metric that was seen is published in every hour. */
export function bill({ size, tick, held }, dispatch, fits) {
  const month = (chosen) => [
    ...monthOf(tick.meter.used, TICKS, size, chosen),
    ...monthOf(held, 1, size, chosen),
    ...monthOf(dispatch.meter.used, HOURS, size, chosen),
    ...fits.flatMap(({ meter }) => monthOf(meter.used, HOURS, KINDS.length, chosen)),
  ];
  const mean = month(() => true);
  // The dearest target has a backlog all month, has its throughput measured, and starts a pod in every hour.
  const dearest = [
    ...month((index) => kindOf(index).backlog === true).filter(({ item }) => item !== "metrics"),
    ...monthOf(held, 1, size, () => true).filter(
      (_, i) => held[i].item === "metrics" && !held[i].subject.includes("/"),
    ),
    { item: "metrics", amount: Object.keys(TARGET_METRICS).length },
  ];
  const total = (uses, item: string) => uses.reduce((sum, use) => sum + (use.item === item ? use.amount : 0), 0);
  return Object.entries(PRICES).map(([item, [name, price]]) => ({
    name,
    amount: total(mean, item),
    dollars: total(mean, item) * price,
    worst: total(dearest, item) * price,
  }));
}
