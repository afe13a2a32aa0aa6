import type { Publisher } from "../ports.ts";

/** Waits for every call before it rejects, because a Lambda is frozen as soon as its handler ends. */
export async function finishAll(calls: readonly unknown[]): Promise<void> {
  await Promise.allSettled(calls);
  await Promise.all(calls);
}

/** Sends metrics and events to each of `publishers` that takes them. */
export function joinPublishers(
  ...publishers: { [Name in keyof Publisher]?: (batch: Parameters<Publisher[Name]>[0]) => unknown }[]
): Publisher {
  return {
    metrics: (metrics) => finishAll(publishers.map((each) => each.metrics?.(metrics))),
    events: (events) => finishAll(publishers.map((each) => each.events?.(events))),
  };
}
