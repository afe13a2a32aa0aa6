import { describe, expect, test } from "vitest";
import type { Publisher } from "../../src/controller/ports.ts";
import type { ServiceEvent } from "../../src/controller/report/events.ts";

export interface PublisherUnderTest {
  publisher: Publisher;
  events(): Promise<ServiceEvent[]>;
  /** The Floor metric of a target, as [time, value]. */
  floors(target: string): Promise<[number, number][]>;
}

export const PUBLISHED_AT = 1_800_000_000;

export function publisherContract(open: () => Promise<PublisherUnderTest>) {
  describe("a publisher", () => {
    test("delivers every event", async () => {
      const { publisher, events } = await open();
      const sent = Array.from({ length: 12 }, (_, index) => ({
        type: "TargetSetAside" as const,
        detail: { target: `media/worker-${index}`, at: "2027-01-15T08:00:00Z", message: 'It says "no"' },
      }));
      await publisher.events(sent);
      await publisher.events([]);
      const received = await events();
      expect(received).toHaveLength(sent.length);
      expect(received).toEqual(expect.arrayContaining(sent));
    });

    test("keeps each target's metrics apart, at the times given", async () => {
      const { publisher, floors } = await open();
      const floor = (Target: string, at: number, value: number) => ({
        name: "Floor" as const,
        dimensions: { Target },
        at,
        value,
      });
      await publisher.metrics([
        floor("a/a", PUBLISHED_AT, 3),
        floor("a/b", PUBLISHED_AT, 9),
        floor("a/a", PUBLISHED_AT + 60, 4),
      ]);
      await publisher.metrics([]);
      expect(await floors("a/a")).toEqual([
        [PUBLISHED_AT, 3],
        [PUBLISHED_AT + 60, 4],
      ]);
    });
  });
}
