import * as z from "zod";
import { DEFAULT_SERVER, SERVER_NAME } from "../../../target/metrics/source.ts";
import { REGION } from "../../../target/metrics/sqs-queue.ts";

export const PROMETHEUS_VARIABLE = "FOREWARM_PROMETHEUS";
const EXAMPLE = '{"main":{"url":"https://prometheus.example.com"}}';

const headerValue = z.string().regex(/^[ -~]+$/, "must be printable ASCII on one line");
const headerName = z.string().regex(/^[\w-]+$/);
const secretId = z
  .string()
  .regex(
    /^(arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:)?[\w/+=.@-]+$/,
    "must be the name or ARN of a secret in Secrets Manager",
  );

const serverSchema = z
  .strictObject({
    /** All that comes before `/api/v1`. */
    url: z
      .url({ protocol: /^https?$/, error: "must be an http or https URL" })
      .regex(/^[^@?#]+$/, "must hold no user, password or query; use headers")
      .optional(),
    bearerToken: headerValue.optional(),
    headers: z.record(headerName, headerValue).optional(),
    /** As `bearerToken` and `headers`, but fetched from Secrets Manager when they are needed. */
    bearerTokenSecret: secretId.optional(),
    headerSecrets: z.record(headerName, secretId).optional(),
    /** The region of an Amazon Managed Prometheus workspace. */
    sigv4: z.string().regex(REGION, 'must be a region, such as "eu-west-1"').optional(),
    /** Reached through the API server's service proxy. */
    service: z
      .string()
      .regex(/^[a-z0-9-]+\/(https:)?[a-z0-9-]+:[a-z0-9-]+(\/[\w-]+)*$/, "must be NAMESPACE/NAME:PORT, then any path")
      .optional(),
    /** The namespaces whose ScaledObjects may name this server. All of them when absent. */
    namespaces: z.array(z.string()).optional(),
    /** The label that holds the namespace of a series' pod. */
    namespaceLabel: z
      .string()
      .regex(/^[a-z_]\w*$/i, "must be the name of a label")
      .default("namespace"),
    /** A query that has a value whenever the server is collecting. */
    heartbeat: z.string().default("count(up)"),
  })
  .refine(({ url, service }) => (url === undefined) !== (service === undefined), "needs either url or service")
  .refine(
    ({ service, bearerToken, bearerTokenSecret, headers, headerSecrets, sigv4 }) =>
      !(service && (bearerToken || bearerTokenSecret || headers || headerSecrets || sigv4)),
    "a service takes no bearerToken, headers or sigv4",
  )
  .refine(({ bearerToken, sigv4 }) => !(bearerToken && sigv4), "takes bearerToken or sigv4, but not both")
  .refine(
    ({ bearerTokenSecret, bearerToken, sigv4 }) => !(bearerTokenSecret && (bearerToken || sigv4)),
    "takes bearerTokenSecret in place of bearerToken or sigv4",
  );

export const prometheusServersSchema = z.record(z.string().regex(SERVER_NAME), serverSchema, {
  error: ({ code }) => (code === "invalid_key" ? "a name must be lower-case letters, digits and dashes" : undefined),
});

export type PrometheusServer = z.infer<typeof serverSchema>;
export type PrometheusServers = z.infer<typeof prometheusServersSchema>;

/** The names of the servers that a namespace may read, and the one of them that its source means. */
export function chooseServer(
  servers: PrometheusServers,
  { server, tenant }: { server: string; tenant: string | undefined },
): { open: string[]; chosen: string | undefined } {
  const open = Object.keys(servers).filter(
    (name) => servers[name]?.namespaces?.some((each) => each === tenant) ?? true,
  );
  const wanted = server !== DEFAULT_SERVER ? server : open.length === 1 ? open[0] : "main";
  return { open, chosen: open.find((name) => name === wanted) };
}

/** One server may be given by its address alone, as a URL or as NAMESPACE/NAME:PORT. */
function readServers(text: string): unknown {
  if (/^https?:/.test(text)) return { main: { url: text } };
  return /^[\w-]+\/[\w:-]+:/.test(text) ? { main: { service: text } } : JSON.parse(text || "{}");
}

/** Reads the environment variable. It can hold secrets, so no error quotes a value. */
export function parsePrometheusServers(text: string | undefined): PrometheusServers {
  let json: unknown;
  try {
    json = readServers(text?.trim() ?? "");
  } catch {
    throw new Error(
      `${PROMETHEUS_VARIABLE} must be JSON, such as ${EXAMPLE}, or one address, such as http://localhost:9090 or monitoring/prometheus:9090`,
    );
  }
  const { data, error } = prometheusServersSchema.safeParse(json);
  if (data) return data;
  const issues = error.issues.map(({ path, message }) => `${[PROMETHEUS_VARIABLE, ...path].join(".")}: ${message}`);
  throw new Error(`${issues.join("; ")}. A valid value is ${EXAMPLE}`);
}
