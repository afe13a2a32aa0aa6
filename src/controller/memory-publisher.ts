import type { Publisher } from "./ports.ts";
import type { ServiceEvent } from "./report/events.ts";
import type { MetricSample } from "./report/metrics.ts";

/** Keeps what is published, to be read back. */
export class MemoryPublisher implements Publisher {
  readonly published: { metrics: MetricSample[]; events: ServiceEvent[] } = { metrics: [], events: [] };

  async metrics(metrics: readonly MetricSample[]): Promise<void> {
    this.published.metrics.push(...metrics);
  }

  async events(events: readonly ServiceEvent[]): Promise<void> {
    this.published.events.push(...events);
  }
}
