import { MINUTE } from "../../../series/time.ts";
import { listNames, PRESETS, type PresetMetric, type Sum } from "../../../target/metrics/presets.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import { type Prometheus, selector } from "./prometheus.ts";
import { matchNamespaces, matchOwnPods } from "./scope.ts";

/** Whichever of these a scrape sets tell one pod's series from another's. */
const POD_LABELS = "job, instance, namespace, pod";
/** These tell the copies apart when one pod is scraped twice: by two monitors, or by two replicas of Prometheus. */
export const SCRAPER_LABELS = "job, service, prometheus, prometheus_replica";

const ZERO = "vector(0)";
/** A query that never has a value. */
const NOTHING = `(${ZERO} > 0)`;

/** Adds up each pod's series within one scrape, and counts its copies once. */
const sumOnce: Form = (series) => `max by (pod, instance) (sum by (pod, instance, ${SCRAPER_LABELS}) (${series}))`;

type Form = (series: string) => string;

/**
 * A one-minute window keeps a peak's start sharp. Where it holds only one scrape, `irate` uses the one before too. A
 * scrape from exactly a minute ago is the last minute's, or a deleted pod would be counted again.
 */
const asRate: Form = (counter) =>
  `rate(${counter}[1m]) or (irate(${counter}[3m]) and count_over_time(${counter}[59999ms]))`;

/** In a minute. Computed for each pod, so that a new pod's gauge grows from zero, and a deleted pod does not count as a fall. */
const asGrowth: Form = (gauge) => `(${gauge} - ${gauge} offset 1m or ${gauge})`;

/** Kafka's exporter gives -1 for what it does not know. */
const asLevel: Form = (gauge) => `${gauge} >= 0`;

/** Some scrapes store a colon as an underscore, and OpenTelemetry adds `_total` to a counter that lacks it. */
export function listSpellings(name: string, isCounter: boolean): string[] {
  const names = [...new Set([name, name.replace(":", "_")])];
  const lacksTotal = isCounter && !/_(total|sum|(seconds|tokens)_count)$/.test(name);
  return lacksTotal ? names.flatMap((each) => [each, `${each}_total`]) : names;
}

/** Each has a value only while the server is scraped. */
export interface Queries {
  /** Selects the metric that shows the server is scraped, on any pod of any namespace. */
  unconfined: string;
  /** All that the queries below could read. */
  selectors: string[];
  arrivals: string;
  completions: string | undefined;
  waiting: string;
  inFlight: string;
  tokens: { prompt: string; output: string } | undefined;
}

/** Where the `stored` selectors are known, the others are left out, which changes no value. */
export function buildQueries(server: Prometheus, source: PresetSource, stored?: ReadonlySet<string>): Queries {
  const { kind, labels } = source;
  const {
    anchor,
    ownLabels = [],
    identity,
    consumers,
    arrived,
    left,
    completed,
    waiting,
    inFlight,
    tokens,
  } = PRESETS[kind];
  const scope = [...matchOwnPods(server, source), ...matchNamespaces(server, source)];
  const selectors = new Set<string>();
  const keepStored = (all: string[]): string[] => {
    for (const each of all) selectors.add(each);
    return all.filter((each) => stored?.has(each) ?? true);
  };
  const selectAnchor = (matchers: string[]): string[] =>
    listNames(anchor)
      .flatMap((name) => listSpellings(name, false))
      .map((name) => selector(name, labels, ...matchers));
  const scraped = `(${keepStored(selectAnchor(scope)).join(" or ") || NOTHING})`;
  const scrapeLabels = Object.fromEntries(Object.entries(labels).filter(([label]) => !ownLabels.includes(label)));
  const once: Form = (series) => (identity ? `max by (${identity.join(", ")}) (${series})` : sumOnce(series));

  /** Has no value where the metric is absent. */
  function read(metric: PresetMetric, form = metric.isCounter ? asRate : asLevel): string {
    const { isCounter, where, unlabelled, times } = metric;
    const select = (spelling: string): string =>
      selector(spelling, unlabelled ? scrapeLabels : labels, ...scope, ...(where ? [where] : []));
    const sums = listNames(metric)
      .map((name) => keepStored(listSpellings(name, isCounter).map(select)).map(form).join(" or "))
      .filter((series) => series !== "")
      .map((series) => `sum(${once(unlabelled ? `(${series}) and on(${POD_LABELS}) ${scraped}` : series)})`);
    return sums.length > 0 ? `(${sums.join(" or ")})${times ? ` * ${times}` : ""}` : NOTHING;
  }
  // Many servers have no series for what has not happened yet.
  const add = (metrics: Sum, form?: Form): string =>
    metrics
      .map((metric) => read(metric, form))
      .filter((query) => query !== NOTHING)
      .map((query) => `(${query} or ${ZERO})`)
      .join(" + ") || ZERO;
  const whileScraped = (query: string): string => `(clamp_min(${query}, 0) and count${scraped})`;
  const whileCounted = (query: string): string =>
    completed && consumers
      ? `(${whileScraped(query)} and (${read(completed)} or ${read(consumers)} == 0))`
      : whileScraped(query);
  function readTokens(metric: PresetMetric): string {
    if (!metric.isSampled || !completed) return read(metric);
    const [name = "", otherwise] = listNames(metric).map((sum) => sum.replace(/_sum$/, "_count"));
    const sampled = read({ ...metric, name, ...(otherwise && { otherwise }) });
    return `${read(metric)} / (${sampled} > 0) * ${read(completed)} or ${read(completed)} == 0`;
  }
  function highest(ways: readonly Sum[]): string {
    const sums = ways.map((way) => add(way)).filter((sum) => sum !== ZERO);
    if (sums.length < 2) return sums[0] ?? ZERO;
    return `max(${sums.map((sum, index) => `label_replace(${sum}, "way", "${index}", "", "")`).join(" or ")})`;
  }

  const counted = [
    arrived && read(arrived),
    left && whileCounted(`${highest(left.ways)} + (${add(left.held, asGrowth)}) / ${MINUTE}`),
  ];
  return {
    unconfined: selectAnchor([]).join(" or "),
    arrivals: counted.filter((query) => query !== undefined).join(" or "),
    completions: completed && whileCounted(add([completed])),
    waiting: whileScraped(add(waiting)),
    inFlight: whileScraped(add(inFlight)),
    tokens: tokens && { prompt: readTokens(tokens.prompt), output: readTokens(tokens.output) },
    selectors: [...selectors],
  };
}
