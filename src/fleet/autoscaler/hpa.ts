import { HOUR, type Instant, type Seconds } from "../../series/time.ts";
import { type Behavior, DEFAULT_BEHAVIOR, type Scaling, type ScalingRules } from "../../target/scaling.ts";
import { NEGLIGIBLE, STEP } from "../requests/queue.ts";

/** With no `behavior` block, a sync may double the replicas, or reach this many if that is more. */
const MIN_SCALE_UP_LIMIT = 4;
/** Kubernetes refuses a longer window or period, but a manifest may hold one. */
const MAX_WINDOW: Seconds = HOUR;

/** The highest of the values added within a window, at most one a step. A ring of falling values. */
class WindowMax {
  private readonly window: Seconds;
  private readonly times: Float64Array;
  private readonly values: Int32Array;
  private readonly mask: number;
  private head = 0;
  private tail = 0;

  constructor(window: Seconds) {
    this.window = Math.min(window, MAX_WINDOW);
    const size = 2 ** Math.ceil(Math.log2(this.window / STEP + 2));
    this.times = new Float64Array(size);
    this.values = new Int32Array(size);
    this.mask = size - 1;
  }

  add(now: Instant, value: number): number {
    const { times, values, mask } = this;
    while (this.head < this.tail && (times[this.head & mask] ?? 0) <= now - this.window) this.head++;
    while (this.head < this.tail && (values[(this.tail - 1) & mask] ?? 0) <= value) this.tail--;
    times[this.tail & mask] = now;
    values[this.tail++ & mask] = value;
    return values[this.head & mask] ?? 0;
  }
}

/** The HorizontalPodAutoscaler that KEDA makes for a ScaledObject: one external metric, with an average target. */
export class Hpa {
  private readonly maxReplicas: number;
  private readonly hasBehavior: boolean;
  private readonly behavior: Behavior;
  private readonly highest: WindowMax;
  /** Holds negated recommendations. */
  private readonly lowest: WindowMax;
  /** The HPA's own recent changes, as a ring. Its policies do not count a change made by KEDA. */
  private readonly changedAt: Float64Array;
  private readonly changedBy: Int32Array;
  private changes = 0;

  /** A new HPA takes the replicas that it finds as its first recommendation. */
  constructor({ maxReplicas, behavior }: Scaling, now: Instant, replicas: number) {
    this.maxReplicas = maxReplicas;
    this.hasBehavior = behavior !== undefined;
    this.behavior = behavior ?? DEFAULT_BEHAVIOR;
    const { scaleUp, scaleDown } = this.behavior;
    this.highest = new WindowMax(scaleDown.stabilizationWindow);
    this.lowest = new WindowMax(scaleUp.stabilizationWindow);
    this.highest.add(now, replicas);
    this.lowest.add(now, -replicas);
    const longest = Math.max(STEP, ...[...scaleUp.policies, ...scaleDown.policies].map(({ period }) => period));
    this.changedAt = new Float64Array(Math.ceil(Math.min(longest, MAX_WINDOW) / STEP));
    this.changedBy = new Int32Array(this.changedAt.length);
  }

  /** The desired replicas. `usage` is the metric over its target: the replicas that would meet the target. */
  sync(now: Instant, replicas: number, minimum: number, usage: number): number {
    if (replicas < minimum) return minimum;
    const { scaleUp, scaleDown } = this.behavior;
    const tolerated = usage <= replicas * (1 + scaleUp.tolerance) && usage >= replicas * (1 - scaleDown.tolerance);
    const recommended = tolerated ? replicas : Math.min(this.maxReplicas, Math.ceil(usage - NEGLIGIBLE)) | 0;
    const highest = this.highest.add(now, recommended);

    let next: number;
    if (!this.hasBehavior) {
      next = Math.min(highest, Math.max(2 * replicas, MIN_SCALE_UP_LIMIT));
    } else {
      const lowest = scaleUp.stabilizationWindow > 0 ? -this.lowest.add(now, -recommended | 0) : recommended;
      if (lowest > replicas) next = Math.min(lowest, replicas + this.allowance(now, replicas, scaleUp, 1));
      else if (highest < replicas) next = Math.max(highest, replicas - this.allowance(now, replicas, scaleDown, -1));
      else next = replicas;
    }
    return Math.max(minimum, next);
  }

  recordChange(now: Instant, change: number): void {
    const slot = this.changes++ % this.changedAt.length;
    this.changedAt[slot] = now;
    this.changedBy[slot] = change;
  }

  /** How many replicas the policies let it add (`direction` 1) or remove (-1). */
  private allowance(now: Instant, replicas: number, rules: ScalingRules, direction: 1 | -1): number {
    if (rules.selectPolicy === "Disabled") return 0;
    const takeMost = rules.selectPolicy === "Max";
    let allowed = takeMost ? 0 : this.maxReplicas;
    for (const { type, value, period } of rules.policies) {
      const atStart = replicas - this.changeSince(now - period);
      const scaled = atStart * (1 + (direction * value) / 100);
      const byPercent = direction === 1 ? Math.ceil(scaled) : Math.trunc(scaled);
      const change = direction * ((type === "Pods" ? atStart + direction * value : byPercent) - replicas);
      allowed = takeMost ? Math.max(allowed, change) : Math.min(allowed, change);
    }
    return Math.max(0, allowed);
  }

  private changeSince(time: Instant): number {
    let sum = 0;
    for (let slot = 0; slot < this.changedAt.length; slot++) {
      if ((this.changedAt[slot] ?? 0) > time) sum += this.changedBy[slot] ?? 0;
    }
    return sum;
  }
}
