import type { Instant } from "../../series/time.ts";
import { DEFAULT_BEHAVIOR } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import type { CronTrigger, Fallback, Formula } from "../../target/triggers/trigger.ts";
import { listCronTriggers, listMetricTriggers } from "../modelled.ts";
import { NEGLIGIBLE, type Service } from "../requests/queue.ts";
import { cronAt } from "./cron.ts";
import { Gauge, type Reading } from "./gauge.ts";

function fallbackReplicas({ behavior, replicas }: Fallback, current: number): number {
  if (behavior === "currentReplicasIfHigher") return Math.max(current, replicas);
  if (behavior === "currentReplicasIfLower") return Math.min(current, replicas);
  return behavior === "static" ? replicas : current;
}

/** KEDA's scalers for one workload: what all its triggers together tell KEDA and the HPA. */
export class Scalers {
  /** The replicas that would meet the highest metric's target. */
  usage = 0;
  isActive = false;
  /** A trigger gives an error, and no fallback stands in. The HPA then removes nothing. */
  isFailing = false;
  /** Assign to take away the source of every trigger but `cron` and KEDA's own `cpu`. */
  isSourceDown = false;

  private readonly gauges: Gauge[];
  private readonly crons: { trigger: CronTrigger; replicas: number; until: Instant }[];
  private readonly formula: Formula | undefined;
  private readonly fallback: Fallback | undefined;
  private readonly tolerance: { above: number; below: number };
  private failures = 0;

  constructor(settings: Settings, service: Service) {
    const { formula, fallback, behavior = DEFAULT_BEHAVIOR } = settings.scaling;
    this.gauges = listMetricTriggers(settings).map((trigger) => new Gauge(trigger, service, settings.busyCpu));
    this.crons = listCronTriggers(settings).map((trigger) => ({
      trigger,
      replicas: 0,
      until: Number.NEGATIVE_INFINITY,
    }));
    const labels = [...this.gauges, ...this.crons].map(({ trigger }) => trigger.label);
    this.formula = formula?.terms.some(({ label }) => labels.includes(label)) ? formula : undefined;
    this.fallback = fallback;
    this.tolerance = { above: 1 + behavior.scaleUp.tolerance, below: 1 - behavior.scaleDown.tolerance };
  }

  read(now: Instant, reading: Reading, replicas: number): void {
    const { formula } = this;
    this.usage = 0;
    this.isActive = false;
    let hasFailed = false;
    for (const gauge of this.gauges) {
      const { type, metricType, threshold, activation, ignoresNull } = gauge.trigger;
      gauge.read(reading);
      if (type === "cpu") {
        this.usage = Math.max(this.usage, this.toUsage(gauge.value / threshold, metricType, reading, replicas));
        continue;
      }
      if (this.isSourceDown) gauge.value = 0;
      hasFailed ||= this.isSourceDown && !ignoresNull;
      if (!formula)
        this.count(this.toUsage(gauge.value / threshold, metricType, reading, replicas), gauge.value - activation);
    }
    for (const cron of this.crons) {
      if (now >= cron.until) Object.assign(cron, cronAt(cron.trigger, now));
      if (!formula) this.count(cron.replicas, cron.replicas);
    }
    if (formula) {
      const value = this.evaluate(formula);
      this.count(
        this.toUsage(value / formula.target, formula.metricType, reading, replicas),
        value - formula.activation,
      );
    }

    this.failures = hasFailed ? this.failures + 1 : 0;
    const fallback = this.fallback && this.failures > this.fallback.failureThreshold ? this.fallback : undefined;
    if (fallback) this.count(fallbackReplicas(fallback, replicas), fallbackReplicas(fallback, replicas));
    this.isFailing = hasFailed && !fallback;
  }

  private count(usage: number, aboveActivation: number): void {
    this.usage = Math.max(this.usage, usage);
    this.isActive ||= aboveActivation > NEGLIGIBLE;
  }

  /** For a `Value`, the HPA holds the ratio against its tolerance, and multiplies it by the pods that are Ready. */
  private toUsage(ratio: number, metricType: Formula["metricType"], { ready }: Reading, replicas: number): number {
    if (metricType === "AverageValue") return ratio;
    return ratio >= this.tolerance.below && ratio <= this.tolerance.above ? replicas : ratio * ready;
  }

  private evaluate({ combine, terms }: Formula): number {
    let value = 0;
    for (const { label, weight } of terms) {
      const gauge = this.gauges.find(({ trigger }) => trigger.label === label);
      const cron = this.crons.find(({ trigger }) => trigger.label === label);
      const term = weight * (gauge ? gauge.value / gauge.trigger.unit : (cron?.replicas ?? 0));
      value = combine === "sum" ? value + term : Math.max(value, term);
    }
    return value;
  }
}
