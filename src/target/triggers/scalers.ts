import { parseGoBoolean } from "../go-boolean.ts";
import { type Metadata, SQS_TRIGGER } from "./sqs.ts";
import type { Signal } from "./trigger.ts";

/** One way to set up one of KEDA's scalers on a queue. */
export interface QueueScaler {
  type: RegExp;
  when?: (metadata: Metadata) => unknown;
  signal: Signal;
  /** The field of the threshold, KEDA's default for it, and the field of the activation threshold. */
  field: string;
  absent?: number;
  activation: string;
}

const isOn = (text: string | undefined): boolean | undefined => parseGoBoolean(text?.trim() ?? "");

/** As in `amqps` or `http`. Empty when it follows from a host that is kept in a Secret. */
export const readRabbitProtocol = ({ protocol = "auto", host = "" }: Metadata): string =>
  (protocol === "auto" ? host : protocol).split(":")[0] ?? "";

/** Over AMQP, RabbitMQ tells only the messages that are ready. A host that is kept in a Secret is taken to be AMQP. */
function countsUnacknowledged(metadata: Metadata): boolean {
  return readRabbitProtocol(metadata).startsWith("http") && !isOn(metadata.excludeUnacknowledged);
}

const sqs = {
  type: new RegExp(`^${SQS_TRIGGER}$`),
  field: "queueLength",
  absent: 5,
  activation: "activationQueueLength",
};
const rabbit = { type: /^rabbitmq$/, field: "value", activation: "activationValue" };
const olderRabbit = { ...rabbit, field: "queueLength" };
const list = { type: /^redis(-cluster|-sentinel)?$/, absent: 5, activation: "activationListLength" };
const stream = { type: /^redis(-cluster|-sentinel)?-streams$/, absent: 5, activation: "activationLagCount" };
const kafka = { type: /^(apache-)?kafka$/, absent: 10, activation: "activationLagThreshold" };

/** The first row that matches wins. */
export const QUEUE_SCALERS: readonly QueueScaler[] = [
  { ...sqs, when: ({ scaleOnInFlight }) => isOn(scaleOnInFlight) === false, signal: "waiting" },
  { ...sqs, signal: "inside" },
  { ...olderRabbit, when: (metadata) => metadata.queueLength && countsUnacknowledged(metadata), signal: "inside" },
  { ...olderRabbit, when: ({ queueLength }) => queueLength, signal: "waiting" },
  {
    ...rabbit,
    when: (metadata) => metadata.mode === "QueueLength" && countsUnacknowledged(metadata),
    signal: "inside",
  },
  { ...rabbit, when: ({ mode }) => mode === "QueueLength", signal: "waiting" },
  { ...rabbit, when: ({ mode }) => mode === "MessageRate", signal: "arrivals" },
  { ...rabbit, when: ({ mode }) => mode === "DeliverGetRate", signal: "completions" },
  { ...list, signal: "waiting", field: "listLength" },
  { ...stream, when: ({ consumerGroup }) => !consumerGroup, signal: "inside", field: "streamLength" },
  { ...stream, when: ({ lagCount }) => lagCount, signal: "waiting", field: "lagCount" },
  { ...stream, signal: "running", field: "pendingEntriesCount" },
  { ...kafka, signal: "inside", field: "lagThreshold" },
];

/** Where KEDA's other scalers keep their threshold. Each one's activation threshold has `activation` before it. */
export const THRESHOLD_FIELDS: readonly string[] = [
  "threshold",
  "targetValue",
  "targetMetricValue",
  "targetQueryValue",
  "queryValue",
  "queueLength",
  "messageCount",
  "lagThreshold",
  "value",
];
