import { InvalidTarget, PREFIX } from "./annotations.ts";
import type { Container } from "./workload.ts";

export type ReadConfigMap = (name: string) => Promise<Record<string, string> | undefined>;

/**
 * The value of a container's variable, as KEDA resolves it: `env` wins over `envFrom`, and a later entry over an
 * earlier one. Secrets are the exception, because forewarm is not allowed to read them.
 */
export async function resolveVariable(container: Container, name: string, read: ReadConfigMap): Promise<string> {
  const entry = container.env.findLast((variable) => variable.name === name);
  const reference = entry?.valueFrom?.configMapKeyRef;
  let value = reference ? (await read(reference.name))?.[reference.key] : entry?.value;
  for (const { configMapRef, prefix } of entry ? [] : container.envFrom.toReversed()) {
    if (configMapRef && name.startsWith(prefix)) value ??= (await read(configMapRef.name))?.[name.slice(prefix.length)];
  }
  if (value) return value;
  throw new InvalidTarget(
    `queueURLFromEnv is ${JSON.stringify(name)}, which container ${container.name} does not set in its spec or a ` +
      `ConfigMap. forewarm reads no Secret, so name the queue, as in ${PREFIX}demand: "sqs:render-jobs"`,
    { annotation: "demand", lacks: "demand" },
  );
}
