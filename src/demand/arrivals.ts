import { formatDuration } from "../series/duration.ts";
import { type Series, seriesEnd } from "../series/series.ts";
import { alignDown, DAY, type Instant, MINUTE, type Seconds, type TimeRange, WEEK } from "../series/time.ts";
import { PREFIX } from "../target/annotations.ts";
import { askForGrant } from "../target/grants.ts";
import { PRESETS } from "../target/metrics/presets.ts";
import { type DemandSource, isInferred, type PresetSource, weighsTokens } from "../target/metrics/source.ts";
import type { Demand } from "./demand.ts";
import { estimateWeights, NO_TOKENS, observeTokens, type TokenLog, weighed } from "./token-log.ts";

/** The forecast must see each weekday twice to tell a weekly pattern from noise. */
export const WEEKLY_PATTERN: Seconds = 2 * WEEK;

/** The measurements of a target that affect how its demand is read. */
interface Measured {
  tokens?: TokenLog | undefined;
  delayedAt?: Instant | undefined;
}

/** Converts `requests` to mean requests. Until `log` has token weights, they are estimated from the same minutes. */
async function asWork(demand: Demand, source: PresetSource, requests: Series, log = NO_TOKENS): Promise<Series> {
  const tokens = await demand.tokens(source, { from: requests.start, to: seriesEnd(requests) });
  const weights =
    estimateWeights(log, source.meanRequest) ?? estimateWeights(observeTokens(NO_TOKENS, tokens), source.meanRequest);
  return weights ? weighed(requests, tokens, weights) : requests;
}

/** A source's demand as the forecast takes it: messages when they become visible, and tokens weighed if it asks. */
export async function readArrivals(
  demand: Demand,
  source: DemandSource,
  range: TimeRange,
  { tokens, delayedAt = 0 }: Measured = {},
): Promise<Series> {
  // Each metric is billed, so a tick asks for delays only where it has seen one.
  const delays = source.kind === "sqs" && (range.to - range.from > DAY || delayedAt > range.from);
  const requests = await demand.arrivals(delays ? { ...source, delays } : source, range);
  return weighsTokens(source) ? asWork(demand, source, requests, tokens) : requests;
}

/** A warning if Prometheus gave from 1 to 14 days of history. With a short retention, waiting does not help. */
export function explainShortRetention(source: DemandSource, history: Series): string | undefined {
  const first = history.values.findIndex((rate) => !Number.isNaN(rate));
  const span = (history.values.length - first) * history.step;
  // No server keeps less than a day, so a shorter history means a new workload.
  if (!("server" in source) || first <= 0 || span < DAY || span >= WEEKLY_PATTERN) return undefined;
  return (
    `Prometheus${isInferred(source) ? "" : ` "${source.server}"`} has only ${formatDuration(Math.floor(span / DAY) * DAY)} of this demand, and a ` +
    `weekly pattern takes ${formatDuration(WEEKLY_PATTERN)} to learn. Unless the workload is that new, raise the ` +
    "server's retention to 30d or more"
  );
}

/** A warning if a history has no demand, and the query was limited to some pods or namespaces. */
export function explainNoDemand(source: DemandSource, history: Series): string | undefined {
  if (!("server" in source) || history.values.some((rate) => rate > 0)) return undefined;
  const { tenant = "*", namespaces } = source;
  if (isInferred(source)) {
    const labels = Object.entries(source.labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
    const pods = source.workload ? ` on the pods of ${source.workload.kind} ${source.workload.name}` : "";
    const grant =
      namespaces && !pods ? ` ${askForGrant(tenant, "prometheus:NAMESPACE")} if the exporter runs there.` : "";
    return (
      `Its arrivals come from the server that exports ${PRESETS[source.kind].anchor.name}{${labels}}${pods}, and ` +
      `Prometheus has none. Scrape that server: a trigger's own value is no count of arrivals.${grant} ` +
      `${PREFIX}demand can name another source`
    );
  }
  if (source.kind !== "prometheus" && source.workload) {
    const { kind, name } = source.workload;
    return `No demand was found on the pods of ${kind} ${name} in ${tenant}. If other pods serve it, add pods=all to the source`;
  }
  return (
    namespaces &&
    `No demand was found among the series of ${namespaces.join(", ")}. An exporter in another NAMESPACE needs a grant. ${askForGrant(tenant, "prometheus:NAMESPACE")}`
  );
}

/** The last `span` of whole minutes that are complete by now. */
export function visibleRange(span: Seconds, metricDelay: Seconds, now: Instant): TimeRange {
  const to = alignDown(now - metricDelay, MINUTE);
  return { from: to - span, to };
}
