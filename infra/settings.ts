import { closest, distance } from "fastest-levenshtein";
import * as z from "zod";
import {
  clusterVariables,
  matching,
  matchingList,
  operatorVariables,
  readEnvironment,
} from "../src/controller/io/environment.ts";
import {
  PROMETHEUS_VARIABLE,
  type PrometheusServers,
  parsePrometheusServers,
} from "../src/demand/io/prometheus/servers.ts";

/** Lambda allows 4 KB of variables. The rest is for the stack's own three. */
const MAX_ENVIRONMENT_BYTES = 3600;

/** CloudFormation puts the secret in its place as it deploys, so the template never holds it. */
const SECRET_REFERENCE = /(\{\{resolve:secretsmanager:[^}]+\}\})/;

/** The characters that every tagged service takes, at AWS's lengths. */
const TAG = /^(?!aws:)[\p{L}\d_.:/+@-][\p{L}\d _.:/+@-]{0,127}=[\p{L}\d _.:/=+@-]{1,256}$/iu;

const tags = matchingList(TAG, "KEY=VALUE pairs", "team=ml,cost-center=42").transform((pairs) =>
  Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/, 2).map((part) => part.trim()) as [string, string])),
);

/** The settings that shape the stack, and that no function reads. */
const stackVariables = z
  .object({
    FOREWARM_ACCESS_ENTRIES: z.stringbool({ error: "must be true or false" }).default(true),
    FOREWARM_QUEUES: matchingList(
      /^(none|arn:[\w-]+:sqs:\S+)$/,
      "none, or ARNs of queues",
      "arn:aws:sqs:*:111122223333:jobs-*",
    )
      .transform((queues) => queues.filter((queue) => queue !== "none"))
      .optional(),
    FOREWARM_PERMISSIONS_BOUNDARY: matching(
      /^arn:[\w-]+:iam::(\d{12}|aws):policy\/\S+$/,
      "the ARN of an IAM policy",
      "arn:aws:iam::111122223333:policy/boundary",
    ).optional(),
    // An IAM policy and a log group take no alias.
    FOREWARM_KMS_KEY: matching(
      /^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/,
      "the ARN of a key, and not of an alias",
      "arn:aws:kms:eu-west-1:111122223333:key/KEY_ID",
    ).optional(),
    FOREWARM_TAGS: tags.optional(),
    FOREWARM_SUBNETS: matchingList(/^subnet-\w+$/, "subnet IDs", "subnet-0a1b2c3d").optional(),
    FOREWARM_SECURITY_GROUPS: matchingList(/^sg-\w+$/, "security group IDs", "sg-0a1b2c3d").optional(),
    FOREWARM_ALARM_EMAIL: z
      .string()
      .refine((text) => text === "none" || z.email().safeParse(text).success, "must be an e-mail address, or none")
      .transform((text) => (text === "none" ? undefined : text))
      .optional(),
    FOREWARM_OLDEST_MESSAGE_SECONDS: matching(/^[1-9]\d{0,6}$/, "a whole number of seconds", "900").optional(),
  })
  .refine((given) => !given.FOREWARM_SUBNETS === !given.FOREWARM_SECURITY_GROUPS, {
    path: ["FOREWARM_SUBNETS"],
    error: "and FOREWARM_SECURITY_GROUPS must be set together",
  });

const CLUSTER_NAMES = Object.keys(clusterVariables.shape);
const FORECASTING_NAMES = [...CLUSTER_NAMES, ...Object.keys(operatorVariables.shape), PROMETHEUS_VARIABLE];
export const SETTING_NAMES = [...FORECASTING_NAMES, ...Object.keys(stackVariables.shape)];

type Variables = Record<string, string | object>;

export interface Settings extends z.infer<typeof stackVariables>, z.infer<typeof clusterVariables> {
  prometheus: PrometheusServers;
  /** As they were given, for the functions to read again. */
  clusterEnvironment: Variables;
  forecastingEnvironment: Variables;
}

function refuseClearSecrets(servers: PrometheusServers): void {
  for (const [name, { bearerToken, headers = {} }] of Object.entries(servers)) {
    const authorization = Object.entries(headers).find(([header]) => /^authorization$/i.test(header))?.[1];
    if ([bearerToken, authorization].every((secret) => secret === undefined || SECRET_REFERENCE.test(secret))) continue;
    throw new Error(
      `${PROMETHEUS_VARIABLE}.${name} holds a secret that the template would show. ` +
        "Keep it in Secrets Manager, and name it in bearerTokenSecret or headerSecrets",
    );
  }
}

/** Set apart, a reference cannot be confused with the braces of the JSON around it. */
function withReferencesApart(text: string): string | object {
  const parts = text.split(SECRET_REFERENCE);
  return parts.length === 1 ? text : { "Fn::Join": ["", parts] };
}

/** A misspelt FOREWARM_NAMESPACES would widen the stack to the whole cluster, without a word. */
function refuseMisspellings(names: string[]): void {
  for (const name of names) {
    const meant = closest(name, SETTING_NAMES);
    if (name !== meant && distance(name, meant) <= 2)
      throw new Error(`${name} is not a setting. Did you mean ${meant}?`);
  }
}

/** Checks every setting as the functions will, so that a mistake stops the deployment rather than the first tick. */
export function readSettings(environment: NodeJS.ProcessEnv): Settings {
  refuseMisspellings(Object.keys(environment));
  const pick = (names: string[]): Variables =>
    Object.fromEntries(
      names.flatMap((name) => (environment[name] ? [[name, withReferencesApart(environment[name])]] : [])),
    );
  const forecastingEnvironment = pick(FORECASTING_NAMES);
  if (Buffer.byteLength(JSON.stringify(forecastingEnvironment)) > MAX_ENVIRONMENT_BYTES) {
    throw new Error(`The settings exceed the ${MAX_ENVIRONMENT_BYTES} bytes that a Lambda's variables have room for`);
  }
  const prometheus = parsePrometheusServers(environment[PROMETHEUS_VARIABLE]);
  refuseClearSecrets(prometheus);
  return {
    ...readEnvironment(clusterVariables.and(operatorVariables).and(stackVariables), environment),
    prometheus,
    clusterEnvironment: pick(CLUSTER_NAMES),
    forecastingEnvironment,
  };
}
