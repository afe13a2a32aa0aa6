import { PREFIX } from "../target/annotations.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { SQS_TRIGGER } from "../target/triggers/sqs.ts";

export interface ExampleObject {
  namespace: string;
  name: string;
  /** Without their prefix. */
  annotations: Readonly<Record<string, string | undefined>>;
  queueLength: number;
  /** Laid over the rest of the spec. */
  spec?: object | undefined;
}

/** A ScaledObject for an SQS worker whose Deployment and queue go by its own name. */
export function exampleObject({ namespace, name, annotations, queueLength, spec }: ExampleObject): TargetObject {
  const set = Object.entries(annotations).flatMap(([key, value]) =>
    value === undefined ? [] : [[PREFIX + key, value]],
  );
  const metadata = { queueURL: name, awsRegion: "us-east-1", queueLength: String(queueLength) };
  return {
    metadata: { namespace, name, annotations: Object.fromEntries(set) },
    spec: { scaleTargetRef: { name }, triggers: [{ type: SQS_TRIGGER, metadata }], ...spec },
  };
}
