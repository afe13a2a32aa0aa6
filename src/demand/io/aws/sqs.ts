import { GetQueueAttributesCommand, SQSClient } from "@aws-sdk/client-sqs";
import * as z from "zod";
import { clientOptions, failedIn } from "../../../platform/io/aws/client.ts";
import { type Timeouts, withDeadline } from "../../../platform/io/timeouts.ts";
import { fill, gapsIn } from "../../../series/gaps.ts";
import { gaps, type Series, seriesEnd, valueAt, within } from "../../../series/series.ts";
import { orElse, sum } from "../../../series/statistics.ts";
import { HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../../../series/time.ts";
import type { CloudWatchMetric } from "../../../target/metrics/source.ts";
import type { SqsQueue } from "../../../target/metrics/sqs-queue.ts";
import type { QueueDepth, QueueHistory } from "../../demand.ts";
import { fineFrom, readMinutes } from "./cloudwatch.ts";
import type { MetricData } from "./metric-data.ts";

/** SQS stops a queue's metrics after about six idle hours. A gap after this long without messages means no demand. */
const IDLE_BEFORE_SLEEP: Seconds = 5 * HOUR;
/** When a queue wakes, its metrics can take this long to follow. */
const WAKING: Seconds = 15 * MINUTE;
/** How far the count of delayed messages can trail that of those sent. */
const GAUGE_LAG: Seconds = 5 * MINUTE;

const count = z.coerce.number().nonnegative();
const attributesSchema = z.object({
  ApproximateNumberOfMessages: count,
  ApproximateNumberOfMessagesNotVisible: count,
  ApproximateNumberOfMessagesDelayed: count,
});

function toMetric({ region, account, name: QueueName }: SqsQueue, name: string): CloudWatchMetric {
  return { region, account, namespace: "AWS/SQS", name, dimensions: { QueueName } };
}

export function readSqsCount(
  read: MetricData,
  queue: SqsQueue,
  name: string,
  range: TimeRange,
  now: Instant,
): Promise<Series> {
  return readMinutes(read, { metric: toMetric(queue, name), statistic: "Sum" }, range, now);
}

/** A FIFO queue counts a duplicate as sent, although no worker will see it. */
export async function readSent(read: MetricData, queue: SqsQueue, range: TimeRange, now: Instant): Promise<Series> {
  const [sent, duplicates] = await Promise.all([
    readSqsCount(read, queue, "NumberOfMessagesSent", range, now),
    queue.name.endsWith(".fifo")
      ? readSqsCount(read, queue, "NumberOfDeduplicatedSentMessages", range, now)
      : undefined,
  ]);
  const values = sent.values.map((rate, index) => Math.max(0, rate - (duplicates?.values[index] || 0)));
  return { ...sent, values };
}

/** The messages that became visible: those sent, less the growth of those that are delayed. */
export async function readVisible(read: MetricData, queue: SqsQueue, range: TimeRange, now: Instant): Promise<Series> {
  const gauge = { metric: toMetric(queue, "ApproximateNumberOfMessagesDelayed"), statistic: "Average" } as const;
  const [sent, delayed] = await Promise.all([readSent(read, queue, range, now), readMinutes(read, gauge, range, now)]);
  const coarse = (fineFrom(now) - range.from) / MINUTE;
  // Five-minute points are joined by lines, or all the change between two of them would fall in one minute.
  const levelAt = (index: number): number =>
    index < coarse
      ? sum([-2, -1, 0, 1, 2].map((offset) => delayed.values[index + offset] ?? Number.NaN)) / 5
      : (delayed.values[index] ?? Number.NaN);
  const { values } = sent;
  let [held, owed] = [Number.NaN, 0];
  values.forEach((rate, index) => {
    const level = orElse(levelAt(index), held);
    let visible = rate - owed - (level - held || 0) / MINUTE;
    held = level;
    // The gauge can lag the count. If it rose by more than was sent, the excess is taken from the 5 minutes before, then from later ones.
    for (let earlier = index - 1; visible < 0 && earlier >= index - GAUGE_LAG / MINUTE; earlier--) {
      const taken = Math.min(-visible, values[earlier] || 0);
      values[earlier] = (values[earlier] ?? 0) - taken;
      visible += taken;
    }
    values[index] = Math.max(0, visible);
    owed = Math.max(0, -visible) || 0;
  });
  return sent;
}

/** A copy with zeros where the queue took no messages: it was asleep, or had not yet been created. */
function withSleep(series: Series, isReported: (time: Instant) => boolean): Series {
  const known = { ...series, values: series.values.slice() };
  for (const { from, to } of gapsIn(series)) {
    const before = within(series, { from: from - IDLE_BEFORE_SLEEP, to: from }).values;
    if (before.some((rate) => rate > 0)) continue;
    const quietFor = from === series.start ? to - from : before.filter((rate) => rate === 0).length * MINUTE;
    if (quietFor >= IDLE_BEFORE_SLEEP) fill(known, { from, to: to - WAKING }, 0);
    // A tick reads too few hours to see a queue fall asleep. But if other queues report, CloudWatch is up and this one is idle.
    for (let time = from; time < (to === seriesEnd(series) ? to : to - WAKING); time += MINUTE) {
      if (isReported(time)) fill(known, { from: time, to: time + MINUTE }, 0);
    }
  }
  return known;
}

/** A gap in one queue is a gap in the sum, unless that queue was idle. Nothing is known before the first point of all. */
export function sumQueues(queues: readonly Series[], range: TimeRange): Series {
  const total = gaps(range, MINUTE);
  const isReported = (time: Instant): boolean => queues.some((queue) => !Number.isNaN(valueAt(queue, time)));
  const first = total.values.findIndex((_, index) => isReported(range.from + index * MINUTE));
  if (first < 0) return total;
  total.values.fill(0, first);
  for (const queue of queues) {
    const { values } = withSleep(queue, isReported);
    total.values = total.values.map((rate, index) => rate + (values[index] ?? Number.NaN));
  }
  return total;
}

export async function readQueueHistory(
  read: MetricData,
  queues: readonly SqsQueue[],
  range: TimeRange,
  now: Instant,
): Promise<QueueHistory> {
  const total = async (name: string, statistic: "Sum" | "Average"): Promise<Series> => {
    const each = queues.map((queue) => readMinutes(read, { metric: toMetric(queue, name), statistic }, range, now));
    return sumQueues(await Promise.all(each), range);
  };
  const [waiting, inFlight, completions] = await Promise.all([
    total("ApproximateNumberOfMessagesVisible", "Average"),
    total("ApproximateNumberOfMessagesNotVisible", "Average"),
    total("NumberOfMessagesDeleted", "Sum"),
  ]);
  return { waiting, inFlight, completions };
}

export async function readOldestAge(read: MetricData, queue: SqsQueue, range: TimeRange): Promise<Seconds | undefined> {
  const metric = toMetric(queue, "ApproximateAgeOfOldestMessage");
  return (await read({ metric, statistic: "Maximum", period: MINUTE, range })).at(-1)?.[1];
}

/** Reads the live counts of one region's queues. */
export function queueDepths(region: string | undefined, patience: Timeouts): (queue: SqsQueue) => Promise<QueueDepth> {
  // The URL only names the queue. The call goes to the region's own endpoint.
  const client = new SQSClient({ ...clientOptions(patience.attempt), region, useQueueUrlAsEndpoint: false });

  async function read({ account, name }: SqsQueue, abortSignal: AbortSignal): Promise<QueueDepth> {
    // SQS takes a bare name for a queue of the caller's own account, which is how KEDA sends it too.
    const QueueUrl = account ? `https://sqs.${await client.config.region()}.amazonaws.com/${account}/${name}` : name;
    const command = new GetQueueAttributesCommand({ QueueUrl, AttributeNames: attributesSchema.keyof().options });
    const attributes = attributesSchema.parse((await client.send(command, { abortSignal })).Attributes);
    return {
      waiting: attributes.ApproximateNumberOfMessages,
      inFlight: attributes.ApproximateNumberOfMessagesNotVisible,
      delayed: attributes.ApproximateNumberOfMessagesDelayed,
    };
  }

  return (queue) =>
    withDeadline(patience.total, (signal) => read(queue, signal)).catch(failedIn(`SQS queue ${queue.name}`));
}
