import type { Instant } from "../../series/time.ts";
import type { Scaling } from "../../target/scaling.ts";
import { METRIC_ACTUATOR_DELAY, type Settings } from "../../target/settings.ts";
import { STEP } from "../requests/queue.ts";
import { Hpa } from "./hpa.ts";
import type { Scalers } from "./scalers.ts";

/** KEDA's four pause annotations. A number is `paused-replicas`. */
export type Pause = "paused" | "scale-in" | "scale-out" | number;

/** KEDA's own loop, which handles zero, and the HPA that it keeps for the rest. */
export class Keda {
  private readonly scaling: Scaling;
  private hpa: Hpa;
  private minimum: number;
  private forced = false;
  private pause: Pause | undefined = undefined;
  private nextPoll: Instant;
  private lastActive: Instant = Number.NEGATIVE_INFINITY;
  /** The floor as a trigger reads it, and as it will once it is scraped. */
  private published = { replicas: 0, next: 0, at: 0 };

  constructor({ scaling, base }: Settings, now: Instant, replicas: number) {
    this.scaling = scaling;
    this.hpa = new Hpa(scaling, now, replicas);
    this.minimum = Math.min(base, scaling.maxReplicas);
    this.nextPoll = now;
  }

  /** A change of the spec makes KEDA poll at once. */
  setMinimum(minimum: number, now: Instant): void {
    if (minimum === this.minimum) return;
    if (minimum > this.scaling.maxReplicas) throw new RangeError("minReplicaCount must not be above maxReplicaCount");
    this.minimum = minimum;
    this.nextPoll = now;
  }

  /** By itself, this waits for the next poll. */
  setForceActivation(forced: boolean): void {
    this.forced = forced;
  }

  /** Sets the floor that one more trigger reads, against a target of 1. */
  publishFloor(replicas: number, now: Instant): void {
    const { published } = this;
    if (replicas !== published.next) this.published = { ...published, next: replicas, at: now + METRIC_ACTUATOR_DELAY };
  }

  /** Undefined resumes. */
  setPause(pause: Pause | undefined, now: Instant, replicas: number): void {
    if (pause === this.pause) return;
    // KEDA deletes the HPA for a full pause, and makes a new one afterwards.
    if (this.pause === "paused" || typeof this.pause === "number") this.hpa = new Hpa(this.scaling, now, replicas);
    this.pause = pause;
    this.nextPoll = now;
  }

  /** The replicas after the step that ends `now`. */
  scale(now: Instant, replicas: number, scalers: Scalers): number {
    const { pause, published } = this;
    if (pause === "paused") return replicas;
    if (typeof pause === "number") return Math.min(pause, this.scaling.maxReplicas);
    if (now >= published.at) published.replicas = published.next;
    if (now - STEP >= this.nextPoll) {
      this.nextPoll = Math.max(now - STEP, this.nextPoll + this.scaling.pollingInterval);
      const polled = this.poll(now, replicas, scalers);
      if (polled !== replicas) return polled;
    }
    if (replicas === 0) return 0;

    const asked = scalers.usage + (this.scaling.runsJobs && !this.scaling.countsMinimum ? this.minimum : 0);
    const usage = Math.max(asked, published.replicas, scalers.isFailing ? replicas : 0);
    let next = this.hpa.sync(now, replicas, Math.max(1, this.minimum), usage);
    if (pause === "scale-out") next = Math.min(next, Math.max(replicas, this.minimum));
    if (pause === "scale-in") next = Math.max(next, replicas);
    if (next !== replicas) this.hpa.recordChange(now, next - replicas);
    return Math.min(next, this.scaling.maxReplicas);
  }

  private poll(now: Instant, replicas: number, { isActive, isFailing }: Scalers): number {
    const { minimum } = this;
    const { idleReplicas, cooldownPeriod } = this.scaling;
    if (this.forced || isActive || this.scaling.neverSleeps || this.published.replicas > 0) {
      this.lastActive = now;
      const asleep = replicas === 0 || (idleReplicas !== undefined && replicas < minimum);
      return asleep && this.pause !== "scale-out" ? Math.max(1, minimum) : replicas;
    }
    if (isFailing) return replicas;
    if (idleReplicas === undefined && minimum > 0) return Math.max(replicas, minimum);
    const cooled = now - this.lastActive >= cooldownPeriod;
    return cooled && this.pause !== "scale-in" ? Math.min(replicas, idleReplicas ?? 0) : replicas;
  }
}
