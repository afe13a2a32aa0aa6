import { gaps, type Series, valueAt } from "../series/series.ts";
import { sum } from "../series/statistics.ts";
import { type Instant, MINUTE, type Seconds, type TimeRange } from "../series/time.ts";
import type { DemandSource } from "../target/metrics/source.ts";
import { type Demand, type QueueDepth, sumDepths } from "./demand.ts";
import type { PodWindow, ServingHistory } from "./pod-history.ts";

/** What SQS and CloudWatch would tell of one queue. Its owner keeps it up to date. */
export interface MemoryQueue {
  arrivals: Series;
  completions?: Series | undefined;
  depth: QueueDepth;
  oldestAge?: Seconds | undefined;
  /** For a vLLM server. */
  windows?: PodWindow[] | undefined;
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
    const all = this.#find(source).map((queue) => queue?.[metric]);
    const sumAt = (time: Instant): number => sum(all.map((series) => (series ? valueAt(series, time) : Number.NaN)));
    const total = gaps(range, MINUTE);
    return { ...total, values: total.values.map((_, index) => sumAt(range.from + index * MINUTE)) };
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

  async serving(source: DemandSource, { from, to }: TimeRange): Promise<ServingHistory | undefined> {
    const windows = this.#find(source)[0]?.windows?.filter(({ endedAt }) => endedAt >= from && endedAt <= to);
    return windows && { windows, copies: 1 };
  }

  async starts(): Promise<undefined> {}

  async depth(source: DemandSource): Promise<QueueDepth> {
    const queues = this.#find(source);
    if (queues.includes(undefined)) throw new Error("SQS answered: the specified queue does not exist");
    return sumDepths(queues.flatMap((queue) => queue?.depth ?? []));
  }

  async oldestAge(source: DemandSource): Promise<Seconds | undefined> {
    const ages = this.#find(source).flatMap((queue) => queue?.oldestAge ?? []);
    return ages.length > 0 ? Math.max(...ages) : undefined;
  }
}
