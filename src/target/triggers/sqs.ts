import { InvalidTarget } from "../annotations.ts";
import { parseGoBoolean } from "../go-boolean.ts";
import { parseQueue, type Queue, REGION } from "../metrics/sqs-queue.ts";
import { DEFAULT_SCALING } from "../scaling.ts";

export const SQS_TRIGGER = "aws-sqs-queue";

type Metadata = Readonly<Record<string, string>>;

export interface SqsThresholds {
  queueLength: number;
  activationQueueLength: number;
  scaleOnInFlight: boolean;
  scaleOnDelayed: boolean;
}

function invalid(field: string, text: string | undefined, valid: string): InvalidTarget {
  const found = text === undefined ? "is missing" : `is ${JSON.stringify(text)}`;
  return new InvalidTarget(`The ${SQS_TRIGGER} trigger's ${field} ${found}, but must be ${valid}`);
}

function readCount(metadata: Metadata, field: string, least: number, absent: number): number {
  const text = metadata[field]?.trim();
  if (!text) return absent;
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw invalid(field, text, `a whole number of at least ${least}, such as "5"`);
}

function readSwitch(metadata: Metadata, field: string, absent: boolean): boolean {
  const text = metadata[field]?.trim();
  const value = text ? parseGoBoolean(text) : absent;
  if (value === undefined) throw invalid(field, text, '"true" or "false"');
  return value;
}

export function readSqsThresholds(metadata: Metadata): SqsThresholds {
  return {
    queueLength: readCount(metadata, "queueLength", 1, DEFAULT_SCALING.queueLength),
    activationQueueLength: readCount(metadata, "activationQueueLength", 0, DEFAULT_SCALING.activationQueueLength),
    scaleOnInFlight: readSwitch(metadata, "scaleOnInFlight", DEFAULT_SCALING.scaleOnInFlight),
    scaleOnDelayed: readSwitch(metadata, "scaleOnDelayed", false),
  };
}

/** Stands for an `awsRegion` that a TriggerAuthentication may supply, out of a Secret that forewarm cannot read. */
const FROM_AUTHENTICATION = "(authenticationRef)";

/** A trigger's metadata, for `readSqsQueue`. */
export function sqsMetadataOf(trigger: { metadata: Metadata; authenticationRef?: object | undefined }): Metadata {
  const { metadata, authenticationRef } = trigger;
  return authenticationRef && !metadata.awsRegion ? { ...metadata, awsRegion: FROM_AUTHENTICATION } : metadata;
}

/** The environment variable that holds the queue's URL, unless the trigger gives the URL itself, which wins. */
export function queueVariable(metadata: Metadata): string | undefined {
  return metadata.queueURL ? undefined : metadata.queueURLFromEnv;
}

/** `fromEnvironment` is the value of the trigger's `queueVariable`. Like KEDA, this trusts awsRegion over the URL. */
export function readSqsQueue(metadata: Metadata, fromEnvironment?: string): Queue {
  const text = (metadata.queueURL || fromEnvironment)?.trim();
  const queue = parseQueue(text ?? "");
  if (!queue) {
    throw invalid("queueURL", text, 'a name or a URL, such as "https://sqs.eu-west-1.amazonaws.com/123456789012/jobs"');
  }
  const region = metadata.awsRegion?.trim();
  if (region === FROM_AUTHENTICATION) return queue;
  if (!REGION.test(region ?? "")) throw invalid("awsRegion", region, 'a region, such as "eu-west-1"');
  return { ...queue, region };
}
