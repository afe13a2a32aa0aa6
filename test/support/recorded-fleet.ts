// Simulated workloads under KEDA alone, as their pods and kube-state-metrics would have exported them.
import { stringify } from "yaml";
import { readFleet, tokenTimeAt } from "../../src/fleet/fleet.ts";
import { dailyCycle, generateDemand, scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { STEP } from "../../src/fleet/requests/queue.ts";
import { ScaledWorkload } from "../../src/fleet/workload.ts";
import { Random } from "../../src/series/random.ts";
import { sum } from "../../src/series/statistics.ts";
import { DAY, MINUTE } from "../../src/series/time.ts";
import { readTarget } from "../../src/target/read-target.ts";

const SHAPES = [dailyCycle, (time) => 4 + scheduledBatch(time), (time) => dailyCycle(time) + scheduledBatch(time)];

/** The `index`th vLLM model. Their speeds differ by over ten times, and they scale on one of three signals. */
export function modelServer(index, peakReplicas = 5) {
  const name = `model-${index}`;
  const [batch, serviceTime] = [[16, 32, 48, 64][index % 4], 2 * 1.25 ** (index % 12)];
  const throughput = Number((batch / (2.5 * serviceTime)).toPrecision(3));
  const [running, waiting] = ["running", "waiting"].map(
    (what) => `sum(vllm:num_requests_${what}{model_name="${name}"})`,
  );
  const [query, threshold] = [
    [`${running} + ${waiting}`, batch / 2],
    [running, batch / 3],
    [`${running} + ${waiting}`, batch],
  ][(index >> 1) % 3];
  return {
    name,
    shape: (time) => (SHAPES[index % 3](time) * peakReplicas) / 70,
    trigger: {
      type: "prometheus",
      metadata: { serverAddress: "http://127.0.0.1:1", query, threshold: `${threshold}` },
    },
    truth: {
      throughput,
      "service-time": `${serviceTime}s`,
      "max-batch": batch,
      "token-time": `${(serviceTime * 1000) / 200}ms`,
      "cold-start": `${3 + (index % 5)}m`,
      routing: index % 2 ? "least-request" : "random",
    },
  };
}

/** Workers on a RabbitMQ queue, each of which takes four messages at once. */
export const QUEUE_WORKER = {
  name: "jobs",
  shape: (time) => 0.5 + scheduledBatch(time) / 4,
  trigger: { type: "rabbitmq", metadata: { protocol: "http", queueName: "jobs", mode: "QueueLength", value: "4" } },
  truth: { throughput: 0.5, "service-time": "8s", "cold-start": "4m" },
};

export const scaledObjectOf = ({ name, trigger }, metadata = { name }) => ({
  apiVersion: "keda.sh/v1alpha1",
  kind: "ScaledObject",
  metadata: { namespace: "default", ...metadata },
  spec: { scaleTargetRef: { name }, minReplicaCount: 1, maxReplicaCount: 12, triggers: [trigger] },
});

export const asYaml = (objects) => objects.map((object) => stringify(object)).join("---\n");

/** What each ready pod holds, from the inside of the simulator's routers. */
function listHeld({ queue: { pools, serving } }) {
  return (pools ?? serving ?? []).flatMap(({ queue, pods }) => {
    const share = pools ? 1 / pods : 1;
    return Array(pods).fill({ running: share * queue.running, waiting: share * queue.waiting });
  });
}

/** `days` up to `end`, with a scrape each minute, by series. */
export function recordWorkload(target, days, end) {
  const { name, shape, trigger, truth } = target;
  const annotations = Object.fromEntries(
    Object.entries(truth).map(([key, value]) => [`forewarm.dev/${key}`, `${value}`]),
  );
  const { settings } = readTarget(scaledObjectOf(target, { name, annotations }));
  const { replica } = readFleet(settings);
  const demand = generateDemand(shape, { from: end - days * DAY, to: end }, truth.throughput, 5);
  const workload = new ScaledWorkload(settings, demand.start, 3, {
    seed: 11,
    eachRequest: trigger.type === "rabbitmq",
  });
  const random = new Random(7);
  const history = {};
  const totals = {};
  const note = (series, value) => {
    history[series] ??= [];
    history[series].push([workload.now, Number(value.toFixed(3))]);
  };
  const count = (series, more) => {
    totals[series] = (totals[series] ?? 0) + more;
    note(series, totals[series]);
  };

  for (const rate of demand.values) {
    const before = { arrived: workload.arrived, completed: workload.completed };
    const sums = [];
    for (let step = 0; step < MINUTE / STEP; step++) {
      const before = workload.completed;
      workload.step(random.poisson(rate * STEP) / STEP);
      const held = listHeld(workload);
      const tokens = held.map(
        ({ running }) => (running * STEP) / tokenTimeAt(replica, Math.min(replica.maxBatch, running + 1)),
      );
      held.forEach(({ running, waiting }, pod) => {
        sums[pod] ??= { running: 0, waited: 0, tokens: 0, completed: 0 };
        sums[pod].running += running * STEP;
        sums[pod].waited += waiting * STEP;
        sums[pod].tokens += tokens[pod];
        sums[pod].completed += Math.max(0, ((workload.completed - before) * tokens[pod]) / sum(tokens) || 0);
      });
    }
    const held = listHeld(workload);
    const { now, ready, waiting, inFlight } = workload;
    note(`kube_deployment_spec_replicas{namespace="default",deployment="${name}"}`, workload.replicas);
    note(`kube_deployment_status_replicas_ready{namespace="default",deployment="${name}"}`, ready);
    if (trigger.type === "rabbitmq") {
      const queue = (metric) => `rabbitmq_detailed_queue_${metric}{queue="${name}",vhost="/"}`;
      note(queue("messages_ready"), waiting);
      note(queue("messages_unacked"), inFlight);
      count(queue("messages_acked_total"), workload.completed - before.completed);
      count(queue("exchange_messages_published_total"), workload.arrived - before.arrived);
    }
    for (const [index, { serial, createdAt, readyAt }] of workload.pods().slice(0, ready).entries()) {
      const pod = `namespace="default",pod="${name}-6d9f-${`${serial}`.padStart(5, "0")}"`;
      if (now % (4 * MINUTE) === 0) {
        const times = { created: createdAt, status_scheduled_time: createdAt, status_ready_time: readyAt };
        for (const [metric, time] of Object.entries(times)) note(`kube_pod_${metric}{${pod},uid="${serial}"}`, time);
      }
      if (!held[index]) continue;
      const { running, waited, tokens, completed } = sums[index];
      const own = (metric) => `vllm:${metric}{${pod},instance="${serial}",model_name="${name}"}`;
      note(own("num_requests_running"), held[index].running);
      note(own("num_requests_waiting"), held[index].waiting);
      count(own("request_success_total"), completed);
      count(own("time_to_first_token_seconds_count"), completed);
      count(own("time_to_first_token_seconds_sum"), waited + completed * 0.05);
      count(own("inter_token_latency_seconds_count"), tokens);
      count(own("inter_token_latency_seconds_sum"), running);
    }
  }
  return history;
}
