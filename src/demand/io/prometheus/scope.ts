// Which series a source may read: its workload's pods, within the namespaces that it is confined to.

import type { Series } from "../../../series/series.ts";
import type { TimeRange } from "../../../series/time.ts";
import { askForGrant } from "../../../target/grants.ts";
import type { PresetSource, QuerySource } from "../../../target/metrics/source.ts";
import { addMatcher } from "../../../target/promql/rewrite.ts";
import type { Prometheus } from "./prometheus.ts";

/** Kubernetes cuts a generated name here, before it adds five characters. */
const MAX_POD_PREFIX = 58;

export const matchPattern = (label: string, pattern: string): string => `${label}=~${JSON.stringify(pattern)}`;
export const quote = (name: string): string => name.replace(/[^\w-]/g, "\\$&");

/** By name, since history holds pods that are long gone. The pods of `chat` are not those of `chat-canary`. */
export function namePods(kind: string, name: string): string {
  if (kind === "LeaderWorkerSet") return `${quote(name)}-[0-9]+(-[0-9]+)?`;
  if (kind !== "Deployment" && kind !== "StatefulSet") return `${quote(name)}-.+`;
  const generated = `${quote(name)}-[^-]+(-[^-]{5})?`;
  return name.length < MAX_POD_PREFIX ? generated : `${generated}|${quote(name.slice(0, MAX_POD_PREFIX))}[^-]{5}`;
}

/** A label that the scrape does not set excludes nothing here. */
export function matchOwnPods({ namespaceLabel }: Prometheus, source: PresetSource): string[] {
  const { tenant, workload, matchers = [] } = source;
  const given = matchers.map(({ label, operator, value }) => `${label}${operator}${JSON.stringify(value)}`);
  if (!workload || tenant === undefined) return given;
  return [
    ...given,
    matchPattern(namespaceLabel, `${quote(tenant)}|`),
    matchPattern("pod", `${namePods(workload.kind, workload.name)}|`),
  ];
}

export function matchNamespaces({ namespaceLabel }: Prometheus, { namespaces }: QuerySource | PresetSource): string[] {
  return namespaces ? [matchPattern(namespaceLabel, namespaces.map(quote).join("|"))] : [];
}

/**
 * Confinement hides series that have no namespace label, and a query may then read 0. Minutes in which a selector
 * of `query` matches only such series become gaps. Throws if no good minute follows them.
 */
export async function dropUnlabelled(
  server: Prometheus,
  source: QuerySource | PresetSource,
  query: string,
  range: TimeRange,
  reading: Promise<Series>,
): Promise<Series> {
  const [allowed] = matchNamespaces(server, source);
  if (!allowed) return reading;
  const own = addMatcher(query, allowed).selectors;
  const hidden = addMatcher(query, `${server.namespaceLabel}=""`).selectors;
  const probes = new Set(hidden.map((selector, index) => `(count(${selector}) unless count(${own[index]}))`));
  if (probes.size === 0) return reading;
  const [series, found] = await Promise.all([reading, server.range([...probes].join(" or "), range)]);
  const values = series.values.map((value, index) => (found.values[index] ? Number.NaN : value));
  if (found.values.findLastIndex(Boolean) > values.findLastIndex((value) => !Number.isNaN(value))) {
    throw new Error(
      `its series have no ${server.namespaceLabel} label, so nothing shows whose they are. Add that label in the ` +
        `scrape, or set the server's namespaceLabel. ${askForGrant(source.tenant ?? "*", "prometheus:*")}`,
    );
  }
  return { ...series, values };
}

export function queryArrivals(server: Prometheus, source: QuerySource, range: TimeRange): Promise<Series> {
  const [allowed] = matchNamespaces(server, source);
  const query = allowed ? addMatcher(source.query, allowed).query : source.query;
  return dropUnlabelled(server, source, source.query, range, server.range(query, range));
}
