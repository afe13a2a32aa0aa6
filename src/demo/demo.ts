import { readFleet } from "../fleet/fleet.ts";
import { type DailyShape, dailyCycle, generateDemand, scheduledBatch } from "../fleet/requests/generated-demand.ts";
import { DAY, fromIsoTime, HOUR, type Instant, type Seconds } from "../series/time.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { readTarget } from "../target/read-target.ts";
import { type ExampleObject, exampleObject } from "./example-object.ts";
import type { DemoMinute, DemoResult } from "./report.ts";
import type { SimulatedWorker } from "./worker.ts";
import { World } from "./world.ts";

/** A Wednesday. The day is fixed so that every run prints the same. */
export const DEMO_DAY: Instant = fromIsoTime("2026-03-11T00:00:00Z");
/** Two weeks of history, the demo's day, and a week more for those who go on to try the API. */
export const DEMO_RANGE = { from: DEMO_DAY - 14 * DAY, to: DEMO_DAY + 8 * DAY } as const;

/** What KEDA aims at for each replica: messages waiting or in flight, and requests running or waiting at vLLM. */
const QUEUE_LENGTH = 8;
const CONCURRENCY = 22;

interface DemoWorkload {
  name: string;
  description: string;
  lesson: string;
  shape: DailyShape;
  /** The time of day of the peak to show. */
  peak: Seconds;
  /** The fleet as it really is. forewarm is told the same. */
  fleet: Record<string, string>;
  /** For an object of this name. */
  spec?: (name: string) => object;
  demand?: string;
}

function vllmTrigger(model: string): object {
  const query = ["running", "waiting"]
    .map((state) => `sum(vllm:num_requests_${state}{model_name="${model}"})`)
    .join("+");
  const metadata = { serverAddress: "http://prometheus:9090", query, threshold: `${CONCURRENCY}` };
  return { type: "prometheus", metadata };
}

const WORKLOADS: readonly DemoWorkload[] = [
  {
    name: "chat",
    description: "vLLM on nodes of 4 GPUs, scaled on running and waiting requests, with a daily cycle",
    lesson: `Tokens slow down as a batch fills. A request is late if its first token takes 5 seconds, or the others 50 ms each.
KEDA alone adds nodes only once the morning has begun. A node is billed in full, whether its GPUs are used or not.`,
    shape: dailyCycle,
    peak: 9 * HOUR,
    fleet: {
      throughput: "1",
      "service-time": "14s",
      "max-batch": "64",
      "token-time": "18ms",
      "first-token-time": "300ms",
      "max-token-time": "50ms",
      "max-wait": "5s",
      timeout: "2m",
      routing: "least-request",
      "cold-start": "5m",
      "model-load": "2m",
      "pods-per-node": "4",
      "node-linger": "5m",
    },
    spec: (name) => ({ minReplicaCount: 2, triggers: [vllmTrigger(name)] }),
    demand: "vllm:main{model_name=chat}",
  },
  {
    name: "batch",
    description: "an SQS worker, with a batch every six hours, from zero",
    lesson: `A message is late if it waits 30 seconds.
KEDA alone starts pods once the batch has come, and then too many, for the backlog that grew meanwhile.`,
    shape: scheduledBatch,
    peak: 8 * HOUR,
    fleet: { throughput: "1", "service-time": "10s" },
  },
];

export interface Demo {
  world: World;
  workers: SimulatedWorker[];
  /** Runs the day. `onMinute` is told the share of it that has passed. */
  run(onMinute: (share: number) => Promise<void>): Promise<DemoResult[]>;
}

/** Each workload has a twin that is not opted in, and so shows KEDA alone on the same demand. */
export function createDemo(): Demo {
  const world = new World(DEMO_DAY);
  const runs = WORKLOADS.map(({ name, description, lesson, shape, peak, fleet, spec, demand: source }, seed) => {
    const describe = (name: string, annotations: ExampleObject["annotations"]): TargetObject =>
      exampleObject({ namespace: "demo", name, annotations, queueLength: QUEUE_LENGTH, spec: spec?.(name) });
    const object = describe(name, { mode: "active", demand: source, ...fleet });
    const { settings } = readTarget(object);
    const demand = generateDemand(shape, DEMO_RANGE, readFleet(settings).throughput, seed);
    return {
      description,
      lesson,
      peakAt: DEMO_DAY + peak,
      worker: world.add({ ...settings, object, demand }),
      twin: world.add({ ...settings, object: describe(`${name}-alone`, {}), demand }),
      minutes: [] as DemoMinute[],
    };
  });

  async function run(onMinute: (share: number) => Promise<void>): Promise<DemoResult[]> {
    while (world.clock.now() < DEMO_DAY + DAY) {
      const statuses = await world.tick();
      for (const { worker, twin, minutes } of runs) {
        const status = statuses.find(({ target }) => target === worker.id);
        if (status) minutes.push({ status, ready: worker.workload.ready, readyAlone: twin.workload.ready });
      }
      await onMinute((world.clock.now() - DEMO_DAY) / DAY);
    }
    return runs.map(({ twin, worker, ...rest }) => ({
      ...rest,
      target: worker.id,
      demand: worker.queue.arrivals,
      throughput: readFleet(worker.settings).throughput,
      messages: worker.workload.arrived,
      forewarm: worker.workload.outcome(),
      alone: twin.workload.outcome(),
    }));
  }
  return { world, workers: runs.map(({ worker }) => worker), run };
}
