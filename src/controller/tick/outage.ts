import type { Demand } from "../../demand/demand.ts";
import type { Clock } from "../../platform/ports.ts";
import { startStopwatch } from "../../platform/stopwatch.ts";
import type { Seconds } from "../../series/time.ts";
import type { DemandSource } from "../../target/metrics/source.ts";

/** A read that takes this long counts as slow. If it then fails, it counts as hung. */
const HUNG_AFTER: Seconds = 2;
/** After this much of a tick, a tenant whose last query was slow gets no more queries. Its targets are decided without. */
const TENANT_TIME: Seconds = 15;
/** After this many hung reads in a row, a service counts as down. A few broken targets cause fewer. */
const HUNG_READS = 20;

/**
 * Names the service that a read depends on. `live` reads a queue's present depth, from SQS and not CloudWatch.
 * Each Prometheus tenant counts apart, because one tenant's queries can be slow while another's are not.
 */
function nameDependency(source: DemandSource, live: boolean): string {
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
    const dependency = nameDependency(source, live);
    const record = records.get(dependency) ?? { answers: 0, hung: 0, slow: false };
    records.set(dependency, record);
    if (record.hung >= HUNG_READS) throw new Error(`its source left ${HUNG_READS} reads of this tick unanswered`);
    if ("server" in source && record.slow && elapsed() >= TENANT_TIME) {
      throw new Error("this namespace's queries are too slow for all of them to be made in one tick");
    }
    const [askedAt, { answers }] = [clock.now(), record];
    try {
      const answer = await read();
      // A source that lacks this figure returns undefined without a call, which does not show that the service is up.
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
    lacksServer: (source) => demand.lacksServer?.(source) ?? false,
    arrivals: (source, range) => ask(source, false, () => demand.arrivals(source, range)),
    completions: (source, range) => ask(source, false, () => demand.completions(source, range)),
    tokens: (source, range) => ask(source, false, () => demand.tokens(source, range)),
    serving: (source, range) => demand.serving(source, range),
    starts: (source, range) => demand.starts(source, range),
    oldestAge: (source, range) => ask(source, false, () => demand.oldestAge(source, range)),
    depth: (source) => ask(source, true, () => demand.depth(source)),
  };
}
