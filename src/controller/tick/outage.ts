import type { Demand } from "../../demand/demand.ts";
import type { Clock } from "../../platform/ports.ts";
import { startStopwatch } from "../../platform/stopwatch.ts";
import type { Seconds } from "../../series/time.ts";
import type { DemandSource } from "../../target/metrics/source.ts";

/** A read that fails sooner than this holds nobody up. */
const HUNG_AFTER: Seconds = 2;
/** A tenant's queries wait in line, so once they have taken this long, slow answers would cost the rest of it their tick. */
const TENANT_TIME: Seconds = 15;
/** More than a few broken targets would cause, and fewer than a tick has in hand. */
const HUNG_READS = 20;

/**
 * Who answers for a source. `live` is for its queue as it stands, which SQS tells itself. One
 * tenant's heavy queries say nothing of another's.
 */
function dependencyOf(source: DemandSource, live: boolean): string {
  if ("server" in source) return JSON.stringify(["Prometheus", source.server, source.tenant]);
  const places = source.kind === "sqs" ? source.queues : [source.metric];
  const distinct = new Set(places.map(({ region, account }) => `${region}/${account}`));
  return JSON.stringify([live ? "SQS" : "CloudWatch", ...distinct]);
}

/**
 * One tick's view of demand, which stops asking a dependency that has gone silent.
 * If every target waited out its own deadline, the tick would end before it reached most of them.
 */
export function skippingOutages(demand: Demand, clock: Clock): Demand {
  const records = new Map<string, { answers: number; hung: number; slow: boolean }>();

  const elapsed = startStopwatch(clock);

  async function ask<T>(source: DemandSource, live: boolean, read: () => Promise<T>): Promise<T> {
    const dependency = dependencyOf(source, live);
    const record = records.get(dependency) ?? { answers: 0, hung: 0, slow: false };
    records.set(dependency, record);
    if (record.hung >= HUNG_READS) throw new Error(`its source left ${HUNG_READS} reads of this tick unanswered`);
    if ("server" in source && record.slow && elapsed() >= TENANT_TIME) {
      throw new Error("this namespace's queries are too slow for all of them to be made in one tick");
    }
    const [askedAt, { answers }] = [clock.now(), record];
    try {
      const answer = await read();
      // Undefined comes without a call, from a source that does not tell.
      if (answer !== undefined) Object.assign(record, { answers: record.answers + 1, hung: 0 });
      return answer;
    } catch (error) {
      if (record.answers === answers && clock.now() - askedAt >= HUNG_AFTER) record.hung++;
      throw error;
    } finally {
      record.slow = clock.now() - askedAt >= HUNG_AFTER;
    }
  }

  return {
    arrivals: (source, range) => ask(source, false, () => demand.arrivals(source, range)),
    completions: (source, range) => ask(source, false, () => demand.completions(source, range)),
    tokens: (source, range) => ask(source, false, () => demand.tokens(source, range)),
    oldestAge: (source, range) => ask(source, false, () => demand.oldestAge(source, range)),
    depth: (source) => ask(source, true, () => demand.depth(source)),
  };
}
