import * as z from "zod";
import { ANNOTATIONS } from "../../target/annotations.ts";
import { GRANTS, METRIC_DELAY, POOLS, PRIORITIES, SHARES } from "../../target/operator-values.ts";
import { DEFAULT_SETTINGS } from "../../target/settings.ts";
import { NAMESPACE_FORM } from "../../target/target-id.ts";
import type { ValueReader } from "../../target/value-readers.ts";
import type { OperatorConfig } from "../ports.ts";

function readAs<T>({ read, expects, example }: ValueReader<T>): z.ZodType<T, string> {
  return z.string().transform((text, context) => {
    const value = read(text);
    if (value === undefined) context.addIssue(`must be ${expects}, such as ${example}`);
    return value ?? z.NEVER;
  });
}

export function matching(form: RegExp, expects: string, example: string): z.ZodType<string, string> {
  return readAs({ read: (text) => (form.test(text) ? text : undefined), expects, example });
}

export function matchingList(form: RegExp, expects: string, example: string): z.ZodType<string[], string> {
  const read = (text: string): string[] | undefined => {
    const items = text.split(",").map((item) => item.trim());
    return items.every((item) => form.test(item)) ? items : undefined;
  };
  return readAs({ read, expects: `${expects}, separated by commas`, example });
}

export const required = z.string({ error: "is not set" });

export const clusterVariables = z
  .object({
    FOREWARM_CLUSTER: required.pipe(matching(/^[a-z0-9][\w-]{0,99}$/i, "the name of an EKS cluster", "prod")),
    FOREWARM_CLUSTER_ENDPOINT: matching(/^https:\/\/\S+$/, "an https URL", "https://10.0.0.1").optional(),
    FOREWARM_CLUSTER_CA: z.base64({ error: "must be PEM in base64, as a kubeconfig holds it" }).optional(),
    FOREWARM_NAMESPACES: matchingList(NAMESPACE_FORM, "namespaces", "media,search").optional(),
    FOREWARM_SELECTOR: z.string().optional(),
  })
  .refine((given) => !given.FOREWARM_CLUSTER_ENDPOINT === !given.FOREWARM_CLUSTER_CA, {
    path: ["FOREWARM_CLUSTER_ENDPOINT"],
    error: "and FOREWARM_CLUSTER_CA must be set together",
  });

export const operatorVariables = z.object({
  FOREWARM_POOLS: readAs(POOLS).default(new Map()),
  FOREWARM_RESERVED: readAs(POOLS).optional(),
  FOREWARM_PRIORITIES: readAs(PRIORITIES).optional(),
  FOREWARM_SHARES: readAs(SHARES).optional(),
  FOREWARM_GRANTS: readAs(GRANTS).optional(),
  FOREWARM_TIMEZONE: readAs(ANNOTATIONS.timezone).optional(),
  FOREWARM_METRIC_DELAY: readAs(METRIC_DELAY).default(DEFAULT_SETTINGS.metricDelay),
});

/** An empty variable counts as one that is not set. Throws, naming each one that is wrong. */
export function readEnvironment<T>(schema: z.ZodType<T>, environment: NodeJS.ProcessEnv = process.env): T {
  const given = Object.entries(environment).map(([name, text]) => [name, text?.trim() || undefined]);
  const result = schema.safeParse(Object.fromEntries(given));
  if (result.success) return result.data;
  throw new Error(result.error.issues.map(({ path, message }) => `${path.join(".")} ${message}`).join("; "));
}

export function readOperatorConfig(): OperatorConfig {
  const given = readEnvironment(operatorVariables);
  return {
    pools: given.FOREWARM_POOLS,
    reserved: given.FOREWARM_RESERVED,
    priorities: given.FOREWARM_PRIORITIES,
    shares: given.FOREWARM_SHARES,
    grants: given.FOREWARM_GRANTS,
    timezone: given.FOREWARM_TIMEZONE,
    metricDelay: given.FOREWARM_METRIC_DELAY,
  };
}
