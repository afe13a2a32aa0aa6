import { gaps, type Series, valueAt } from "../series/series.ts";
import { MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import type { DemandSource } from "../target/metrics/source.ts";
import type { Demand, QueueDepth } from "./demand.ts";

/** What SQS and CloudWatch would tell of one queue. Its owner keeps it up to date. */
export interface MemoryQueue {
  arrivals: Series;
  completions?: Series | undefined;
  depth: QueueDepth;
  oldestAge?: Seconds | undefined;
}

/** SQS queues by name, and vLLM servers by `model_name`. Like CloudWatch, it has only gaps for a queue that it does not know. */
export class MemoryDemand implements Demand {
  readonly queues = new Map<string, MemoryQueue>();

  #find(source: DemandSource): (MemoryQueue | undefined)[] {
    if (source.kind === "sqs") return source.queues.map(({ name }) => this.queues.get(name));
    if (source.kind === "vllm") return [this.queues.get(source.labels.model_name ?? "")];
    throw new Error(`Demand in memory comes from SQS or vLLM, and not from ${source.kind}`);
  }

  #sum(source: DemandSource, metric: "arrivals" | "completions", range: TimeRange): Series {
    const sum = gaps(range, MINUTE);
    sum.values.fill(0);
    for (const queue of this.#find(source)) {
      const series = queue?.[metric];
      for (let i = 0; i < sum.values.length; i++) {
        sum.values[i] = (sum.values[i] ?? 0) + (series ? valueAt(series, range.from + i * MINUTE) : Number.NaN);
      }
    }
    return sum;
  }

  async arrivals(source: DemandSource, range: TimeRange): Promise<Series> {
    return this.#sum(source, "arrivals", range);
  }

  async completions(source: DemandSource, range: TimeRange): Promise<Series> {
    return this.#sum(source, "completions", range);
  }

  async tokens({ kind }: DemandSource): Promise<never> {
    throw new Error(`Demand in memory counts no tokens, from ${kind} or any other source`);
  }

  async depth(source: DemandSource): Promise<QueueDepth> {
    const total: QueueDepth = { waiting: 0, inFlight: 0, delayed: 0 };
    for (const queue of this.#find(source)) {
      if (!queue) throw new Error("SQS answered: the specified queue does not exist");
      for (const count of ["waiting", "inFlight", "delayed"] as const) total[count] += queue.depth[count];
    }
    return total;
  }

  async oldestAge(source: DemandSource): Promise<Seconds | undefined> {
    const ages = this.#find(source).flatMap((queue) => queue?.oldestAge ?? []);
    return ages.length > 0 ? Math.max(...ages) : undefined;
  }
}
