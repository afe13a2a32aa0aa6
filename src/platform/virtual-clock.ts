import type { Instant, Seconds } from "../series/time.ts";
import type { Clock } from "./ports.ts";

/** Time that passes only when someone sleeps, or sets it. */
export class VirtualClock implements Clock {
  time: Instant;
  readonly #alarms = new Set<{ at: Instant; ring: () => void }>();

  constructor(start: Instant) {
    this.time = start;
  }

  now(): Instant {
    return this.time;
  }

  async sleep(duration: Seconds): Promise<void> {
    this.time += duration;
    for (const alarm of this.#alarms) if (alarm.at <= this.time && this.#alarms.delete(alarm)) alarm.ring();
  }

  setAlarm(duration: Seconds, ring: () => void): () => void {
    const alarm = { at: this.time + duration, ring };
    this.#alarms.add(alarm);
    return () => this.#alarms.delete(alarm);
  }
}
