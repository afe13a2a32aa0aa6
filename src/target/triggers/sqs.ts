import { InvalidTarget } from "../annotations.ts";
import { parseQueue, REGION, type SqsQueue } from "../metrics/sqs-queue.ts";
import { parseGoBoolean } from "../value-readers.ts";

export const SQS_TRIGGER = "aws-sqs-queue";

export type Metadata = Readonly<Record<string, string>>;

function invalid(field: string, text: string | undefined, valid: string): InvalidTarget {
  const found = text === undefined ? "is missing" : `is ${JSON.stringify(text)}`;
  return new InvalidTarget(`The ${SQS_TRIGGER} trigger's ${field} ${found}, but must be ${valid}`);
}

/** Throws `InvalidTarget` for a threshold or a switch that KEDA would refuse. */
export function checkSqsFields(metadata: Metadata): void {
  for (const [field, least] of Object.entries({ queueLength: 1, activationQueueLength: 0 })) {
    const text = metadata[field]?.trim();
    if (text && !(/^\d+$/.test(text) && Number(text) >= least)) {
      throw invalid(field, text, `a whole number of at least ${least}, such as "5"`);
    }
  }
  for (const field of ["scaleOnInFlight", "scaleOnDelayed"]) {
    const text = metadata[field]?.trim();
    if (text && parseGoBoolean(text) === undefined) throw invalid(field, text, '"true" or "false"');
  }
}

export function countsDelayedMessages({ scaleOnDelayed = "" }: Metadata): boolean {
  return parseGoBoolean(scaleOnDelayed.trim()) === true;
}

/** Stands for an `awsRegion` that a TriggerAuthentication may supply, out of a Secret that forewarm cannot read. */
const FROM_AUTHENTICATION = "(authenticationRef)";

/** A trigger's metadata, for `readSqsQueue`. */
export function readSqsMetadata(trigger: { metadata: Metadata; authenticationRef?: object | undefined }): Metadata {
  const { metadata, authenticationRef } = trigger;
  return authenticationRef && !metadata.awsRegion ? { ...metadata, awsRegion: FROM_AUTHENTICATION } : metadata;
}

/** The environment variable that holds the queue's URL, unless the trigger gives the URL itself, which wins. */
export function queueVariable(metadata: Metadata): string | undefined {
  return metadata.queueURL ? undefined : metadata.queueURLFromEnv;
}

/** `fromEnvironment` is the value of the trigger's `queueVariable`. Like KEDA, this trusts awsRegion over the URL. */
export function readSqsQueue(metadata: Metadata, fromEnvironment?: string): SqsQueue {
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
