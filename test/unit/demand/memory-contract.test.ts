import { MemoryDemand } from "../../../src/demand/memory-demand.ts";
import { MINUTE } from "../../../src/series/time.ts";
import { demandContract } from "../../contract/demand.ts";

demandContract(() => {
  const demand = new MemoryDemand();
  return {
    demand,
    async addQueue(
      name,
      { start, sent = [], deleted = [], oldestAge, depth = { waiting: 0, inFlight: 0, delayed: 0 } },
    ) {
      const rates = (counts: number[]) => ({
        start,
        step: MINUTE,
        values: Float64Array.from(counts, (n) => n / MINUTE),
      });
      demand.queues.set(name, { arrivals: rates(sent), completions: rates(deleted), depth, oldestAge });
    },
  };
});
