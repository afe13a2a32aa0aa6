import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { MINUTE, type Seconds } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import { FLOOR_METRIC } from "../../target/triggers/floor-trigger.ts";
import { METRIC_UNITS, type MetricSample } from "../report/metrics.ts";
import { elapsed } from "./election.ts";

/** Gauges are dropped this long after the last tick, which is when the alert on missing ticks fires. */
const SAMPLE_LIFETIME: Seconds = 5 * MINUTE;

type Name = MetricSample["name"];

/** These are counters. Apart from ColdStart, all others are gauges. */
const COUNTERS: readonly Name[] = ["Ticks", "FitErrors"];
const COLD_START_BUCKETS: Seconds[] = [30, 60, 120, 180, 300, 450, 600, 900, 1800];
const SUFFIXES: Record<string, string> = { Seconds: "_seconds", "Count/Second": "_per_second" };

/** `TickDuration` becomes `forewarm_tick_duration_seconds`. */
function prometheusName(name: Name): string {
  const suffix = COUNTERS.includes(name) ? "_total" : (SUFFIXES[METRIC_UNITS[name]] ?? "");
  return `forewarm${name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)}${suffix}`;
}

/** What `/metrics` shows: the service's metrics under Prometheus's names, and the state of the process. */
export class PrometheusMetrics {
  readonly #registry = new Registry();
  readonly #series = new Map<Name, Counter | Gauge>();
  readonly #leader = this.#gauge("forewarm_leader", "1 on the replica that ticks");
  readonly #requested = this.#gauge(FLOOR_METRIC, "The floor of a target whose actuator is metric");
  readonly storeErrors = new Counter({
    name: "forewarm_store_errors_total",
    help: "Writes to the store that failed",
    registers: [this.#registry],
  });
  /** Many pods can become Ready in one tick, and a gauge would show only the last. */
  readonly #coldStarts = new Histogram({
    name: prometheusName("ColdStart"),
    help: "ColdStart in docs/operate.md",
    labelNames: ["target"],
    buckets: COLD_START_BUCKETS,
    registers: [this.#registry],
  });
  #targets = new Set<TargetId>();
  #tickedAt: Seconds = 0;

  constructor() {
    for (const name of Object.keys(METRIC_UNITS) as Name[]) {
      if (name === "ColdStart") continue;
      const about = { name: prometheusName(name), help: `${name} in docs/operate.md`, registers: [this.#registry] };
      this.#series.set(name, COUNTERS.includes(name) ? new Counter(about) : this.#gauge(about.name, about.help));
    }
    this.#leader.set(0);
  }

  /** Every gauge declares labels, because one without would read 0 before it is first set. */
  #gauge(name: string, help: string): Gauge {
    return new Gauge({ name, help, labelNames: ["target", "state"], registers: [this.#registry] });
  }

  /** Adds Node's own: memory, CPU and the lag of the event loop. */
  watchProcess(): void {
    collectDefaultMetrics({ register: this.#registry });
  }

  /** Drops every gauge, and the cold starts of all but `targets`. A new target's count starts at 0, so `rate()` sees the first. */
  #forget(targets = new Set<TargetId>()): void {
    for (const series of this.#series.values()) if (series instanceof Gauge) series.reset();
    for (const target of this.#targets) if (!targets.has(target)) this.#coldStarts.remove({ target });
    for (const target of targets) if (!this.#targets.has(target)) this.#coldStarts.zero({ target });
    this.#targets = targets;
  }

  record(metrics: readonly MetricSample[]): void {
    // A whole tick sets every gauge again, so a reset here drops the series of targets that have left.
    if (metrics.some(({ name }) => name === "Ticks")) {
      this.#forget(new Set(metrics.flatMap((metric) => (metric.name === "Floor" ? [metric.dimensions.Target] : []))));
      this.#tickedAt = elapsed();
    }
    for (const { name, value, dimensions } of metrics.filter((metric) => Number.isFinite(metric.value))) {
      const series = this.#series.get(name);
      const labels = Object.entries<string>(dimensions ?? {}).map(([label, text]) => [label.toLowerCase(), text]);
      if (name === "ColdStart") this.#coldStarts.observe(Object.fromEntries(labels), value);
      else if (series instanceof Gauge) series.set(Object.fromEntries(labels), value);
      else series?.inc(value);
    }
  }

  /** `requested` is undefined on a replica that stands by, which shows nothing of any target. */
  async scrape(requested: ReadonlyMap<TargetId, number> | undefined): Promise<{ contentType: string; text: string }> {
    if (!requested || elapsed() - this.#tickedAt > SAMPLE_LIFETIME) this.#forget();
    this.#leader.set(requested ? 1 : 0);
    this.#requested.reset();
    for (const [target, replicas] of requested ?? []) this.#requested.set({ target }, replicas);
    return { contentType: this.#registry.contentType, text: await this.#registry.metrics() };
  }
}
