import { CloudWatchClient, type MetricDatum, PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { EventBridgeClient, PutEventsCommand, type PutEventsRequestEntry } from "@aws-sdk/client-eventbridge";
import { batched, Unprocessed } from "../../../platform/io/aws/batch.ts";
import { clientOptions } from "../../../platform/io/aws/client.ts";
import { printableJson } from "../../../text/printable.ts";
import type { Publisher } from "../../ports.ts";
import { EVENT_SOURCE, EVENT_VERSION, type ServiceEvent } from "../../report/events.ts";
import { METRIC_NAMESPACE, METRIC_UNITS, type MetricSample } from "../../report/metrics.ts";
import { finishAll } from "../publishers.ts";

/** The services' own limits. */
const METRICS_PER_BATCH = 1000;
const EVENTS_PER_BATCH = 10;

function toDatum(stack: string, { name, value, at, dimensions }: MetricSample): MetricDatum {
  return {
    MetricName: name,
    Unit: METRIC_UNITS[name],
    Value: value,
    Timestamp: new Date(at * 1000),
    Dimensions: Object.entries({ Stack: stack, ...dimensions }).map(([Name, Value]) => ({ Name, Value })),
  };
}

function toEntry(stack: string, { type, detail }: ServiceEvent): PutEventsRequestEntry {
  return {
    Source: EVENT_SOURCE,
    DetailType: type,
    Detail: printableJson({ version: EVENT_VERSION, stack, ...detail }),
  };
}

/** Metrics go to CloudWatch, and events to the account's default bus. Both carry the name of the stack. */
export function awsPublisher(stack: string, options = clientOptions()): Publisher {
  const cloudWatch = new CloudWatchClient(options);
  const eventBridge = new EventBridgeClient(options);

  const putMetric = batched<MetricDatum, undefined>("CloudWatch", METRICS_PER_BATCH, async (data) => {
    await cloudWatch.send(new PutMetricDataCommand({ Namespace: METRIC_NAMESPACE, MetricData: [...data] }));
    return data.map(() => undefined);
  });

  const putEvent = batched<PutEventsRequestEntry, undefined>("EventBridge", EVENTS_PER_BATCH, async (entries) => {
    const { Entries = [] } = await eventBridge.send(new PutEventsCommand({ Entries: [...entries] }));
    return Entries.map(({ ErrorCode, ErrorMessage }) =>
      ErrorCode ? new Unprocessed(`${ErrorCode}: ${ErrorMessage}`) : undefined,
    );
  });

  return {
    metrics: (metrics) =>
      finishAll(
        metrics.filter(({ value }) => Number.isFinite(value)).map((metric) => putMetric(toDatum(stack, metric))),
      ),
    events: (events) => finishAll(events.map((event) => putEvent(toEntry(stack, event)))),
  };
}
