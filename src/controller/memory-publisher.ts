import type { Publisher } from "./ports.ts";
import type { ServiceEvent } from "./report/events.ts";
import type { Metric } from "./report/metrics.ts";

/** Keeps what is published, to be read back. */
export class MemoryPublisher implements Publisher {
  readonly published: { metrics: Metric[]; events: ServiceEvent[] } = { metrics: [], events: [] };

  async metrics(metrics: readonly Metric[]): Promise<void> {
    this.published.metrics.push(...metrics);
  }

  async events(events: readonly ServiceEvent[]): Promise<void> {
    this.published.events.push(...events);
  }
}
