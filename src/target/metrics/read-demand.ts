// The grammar of the `demand` annotation.
import { InvalidTarget, invalidAnnotation, PREFIX } from "../annotations.ts";
import { PRESETS, type Preset, type PresetKind } from "./presets.ts";
import {
  type CloudWatchSource,
  type DemandSource,
  type Labels,
  MAX_DEMAND_LENGTH,
  type PresetSource,
  type QuerySource,
  SERVER_NAME,
  type SqsSource,
  STATISTICS,
} from "./source.ts";
import { parseQueue, REGION } from "./sqs-queue.ts";

/** Each queue is a paid metric read every minute. */
const MAX_QUEUES = 20;
/** CloudWatch's own limit. */
const MAX_DIMENSIONS = 30;

const VALUE = String.raw`"(?:[^"\\]|\\["\\])*"|[^\s,{}="]+`;
const PAIR = new RegExp(String.raw`[\s,]*(${VALUE})\s*=\s*(${VALUE})[\s,]*`, "gy");
const PARTS = new RegExp(String.raw`^(${VALUE})\s*(?:\{(.*)\})?(.*)$`, "s");

function unquote(value = ""): string {
  return value.startsWith('"') ? value.slice(1, -1).replace(/\\(.)/g, "$1") : value;
}

/** Reads `a=1, b="two words"`. Undefined if anything is left over, or a name comes twice. */
function readPairs(text = ""): Labels | undefined {
  if (text.replace(PAIR, "").trim() !== "") return undefined;
  const pairs = [...text.matchAll(PAIR)].map(([, name, value]) => [unquote(name), unquote(value)] as const);
  return new Map(pairs).size === pairs.length ? Object.fromEntries(pairs) : undefined;
}

/** `SUBJECT{LABELS} OPTIONS`. */
interface Parts {
  subject: string;
  labels: Labels;
  options: Labels;
}

function readParts(text: string, allowedOptions: readonly string[]): Parts | undefined {
  const [, subject, braced, rest] = PARTS.exec(text) ?? [];
  const labels = readPairs(braced);
  const options = readPairs(rest);
  if (subject === undefined || !labels || !options) return undefined;
  if (Object.keys(options).some((name) => !allowedOptions.includes(name))) return undefined;
  return { subject: unquote(subject), labels, options };
}

function readSqs(text: string): SqsSource | undefined {
  const queues = text.split(",").map((name) => parseQueue(name.trim()));
  if (queues.length > MAX_QUEUES || !queues.every((queue) => queue !== undefined)) return undefined;
  // A queue that is named twice must count once.
  return { kind: "sqs", queues: [...new Map(queues.map((queue) => [JSON.stringify(queue), queue])).values()] };
}

/** What CloudWatch takes for a name or a value. */
const isPrintable = (text: string): boolean => /^[ -~]{1,255}$/.test(text) && text.trim() !== "";

function cloudWatchSource(path: string, dimensions: Labels, options: Labels): CloudWatchSource | undefined {
  const { region, account, stat = "Sum", missing = "gap" } = options;
  const [, namespace = "", name = ""] = /^(.*)\/([^/]*)$/s.exec(path) ?? [];
  const statistic = STATISTICS.find((known) => known === stat);
  const valid =
    [namespace, name, ...Object.entries(dimensions).flat()].every(isPrintable) &&
    Object.keys(dimensions).length <= MAX_DIMENSIONS &&
    (region === undefined || REGION.test(region)) &&
    (account === undefined || /^\d{12}$/.test(account));
  if (!valid || !statistic || (missing !== "gap" && missing !== "zero")) return undefined;
  return { kind: "cloudwatch", metric: { region, account, namespace, name, dimensions }, statistic, missing };
}

function readCloudWatch(text: string): CloudWatchSource | undefined {
  const parts = readParts(text, ["stat", "missing", "region", "account"]);
  return parts && cloudWatchSource(parts.subject, parts.labels, parts.options);
}

/** A short form for an AWS request count. A minute without requests may have no point. */
function requestCount(path: string, stat: string, subject: RegExp): Form["read"] {
  return (text) => {
    const parts = readParts(text, ["region", "account"]);
    const groups = parts && subject.exec(parts.subject)?.groups;
    if (!groups || Object.keys(parts.labels).length > 0) return undefined;
    const dimensions = Object.fromEntries(Object.entries(groups).filter(([, value]) => value !== undefined));
    return cloudWatchSource(path, dimensions, { ...parts.options, stat, missing: "zero" });
  };
}

/** A string that is never closed runs to the end. Otherwise each quote inside it would start a new search. */
const STRING_OR_COMMENT = /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|#[^\r\n]*/gs;

/** The query is sent inside a call that limits its result, which a stray bracket would close. */
function isBalanced(query: string): boolean {
  let depth = 0;
  for (const character of query.replace(STRING_OR_COMMENT, "")) {
    if (character === "(") depth++;
    if (character === ")" && --depth < 0) return false;
  }
  return depth === 0;
}

function readQuery(text: string, tenant: string | undefined): QuerySource | undefined {
  const [, server = "", query] = /^(\S+)\s+(.+)$/s.exec(text) ?? [];
  return SERVER_NAME.test(server) && query && isBalanced(query)
    ? { kind: "prometheus", server, tenant, query }
    : undefined;
}

/** Undefined when the options are not valid. */
function readWeighing({ weigh, prompt, output }: Labels): Pick<PresetSource, "weigh" | "meanRequest"> | undefined {
  if (prompt === undefined && output === undefined) {
    if (weigh === undefined) return {};
    return weigh === "tokens" ? { weigh } : undefined;
  }
  const valid = weigh === "tokens" && [prompt, output].every((count) => /^\d{1,8}$/.test(count ?? ""));
  const meanRequest = { prompt: Number(prompt), output: Number(output) };
  return valid && meanRequest.prompt + meanRequest.output > 0 ? { weigh, meanRequest } : undefined;
}

function presetForm(kind: PresetKind, { example, needs = [], tokens, pod }: Preset): Form {
  const read: Form["read"] = (text, tenant) => {
    const parts = readParts(text, [...(tokens ? ["weigh", "prompt", "output"] : []), ...(pod ? ["pods"] : [])]);
    if (!parts || !SERVER_NAME.test(parts.subject)) return undefined;
    const names = Object.keys(parts.labels);
    const weighing = readWeighing(parts.options);
    const { pods } = parts.options;
    if (pods !== undefined && pods !== "all") return undefined;
    const valid =
      names.length > 0 &&
      names.every((name) => /^(?!__)[a-z_]\w*$/i.test(name)) &&
      needs.every((name) => names.includes(name));
    return valid && weighing
      ? { kind, server: parts.subject, tenant, labels: parts.labels, ...(pods && { pods }), ...weighing }
      : undefined;
  };
  const labels = [...needs.map((name) => `${name}=NAME`), "LABEL=VALUE,..."].join(",");
  const options = `${tokens ? " [weigh=tokens [prompt=TOKENS output=TOKENS]]" : ""}${pod ? " [pods=all]" : ""}`;
  return { read, syntax: `SERVER{${labels}}${options}`, example: `main{${example}}` };
}

interface Form {
  /** Reads what follows the colon. Undefined when it is not valid. */
  read: (text: string, tenant: string | undefined) => DemandSource | undefined;
  syntax: string;
  example: string;
}

const PLACE = "[region=REGION] [account=ID]";

const FORMS: Readonly<Record<string, Form>> = {
  sqs: { read: readSqs, syntax: `QUEUE[,QUEUE...], with up to ${MAX_QUEUES} names or URLs`, example: "render-jobs" },
  alb: {
    read: requestCount(
      "AWS/ApplicationELB/RequestCount",
      "Sum",
      /^(?<LoadBalancer>app\/[\w-]+\/\w+)(?:\/(?<TargetGroup>targetgroup\/[\w-]+\/\w+))?$/,
    ),
    syntax: `app/NAME/ID[/targetgroup/NAME/ID] ${PLACE}`,
    example: "app/inference/50dc6c495c0c9188",
  },
  "rest-api": {
    read: requestCount("AWS/ApiGateway/Count", "SampleCount", /^(?<ApiName>[^/]+)(?:\/(?<Stage>[\w-]+))?$/),
    syntax: `NAME[/STAGE] ${PLACE}`,
    example: "inference/prod",
  },
  "http-api": {
    read: requestCount("AWS/ApiGateway/Count", "Sum", /^(?<ApiId>[a-z0-9]+)(?:\/(?<Stage>[\w$-]+))?$/),
    syntax: `ID[/STAGE] ${PLACE}`,
    example: "a1b2c3d4e5/prod",
  },
  cloudwatch: {
    read: readCloudWatch,
    syntax: `NAMESPACE/METRIC{DIMENSION=VALUE,...} [stat=${STATISTICS.join("|")}] [missing=gap|zero] ${PLACE}`,
    example: "Shop/Uploads{Service=images}",
  },
  prometheus: {
    read: readQuery,
    syntax: "SERVER QUERY, with balanced brackets",
    example: "main sum(rate(http_requests_total[2m]))",
  },
  ...Object.fromEntries(Object.entries(PRESETS).map(([kind, form]) => [kind, presetForm(kind as PresetKind, form)])),
};

/** Reads the `demand` annotation of a ScaledObject in the namespace `tenant`. Throws `InvalidTarget`. */
export function readDemand(text: string, tenant?: string): DemandSource {
  if (text.length > MAX_DEMAND_LENGTH) {
    throw new InvalidTarget(
      `${PREFIX}demand has ${text.length} characters, but may have ${MAX_DEMAND_LENGTH}. ` +
        'Name a recording rule in place of a long query, such as "prometheus:main job:requests:rate2m"',
      { annotation: "demand" },
    );
  }
  const [kind, form] = Object.entries(FORMS).find(([name]) => text.startsWith(`${name}:`)) ?? [];
  if (!form) {
    const expects = `one of ${Object.keys(FORMS).join(", ")}, then a colon and a name`;
    throw invalidAnnotation("demand", text, { expects, example: "sqs:render-jobs" });
  }
  const source = form.read(text.slice(text.indexOf(":") + 1).trim(), tenant);
  if (source) return source;
  throw invalidAnnotation("demand", text, { expects: `${kind}:${form.syntax}`, example: `${kind}:${form.example}` });
}
