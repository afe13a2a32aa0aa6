// A second model of a fleet under KEDA, which moves second by second and shares only the HPA with the simulator.
// It has what the simulator rounds to 15 seconds: the scrape and the HPA each run on a clock of their own.
import { Hpa } from "../../src/fleet/autoscaler/hpa.ts";
import { Random } from "../../src/series/random.ts";
import { modelServer, triggerOn } from "./triggers.ts";

const server = modelServer([triggerOn("waiting", 5)]);

/** As it ran under a real KEDA: 4 slots of 8 s, a random Ready pod for each request, and 5 waiting a pod. */
export const RIG = {
  ...server,
  ...{ throughput: 0.5, serviceTime: 8, coldStart: 60, warmUp: 0, maxWait: 30, base: 1, routing: "random" },
  scaling: { ...server.scaling, maxReplicas: 20 },
};

/** The arrivals in each second of an hour, with a burst from minute 10 to 15. */
export function drawBurst(seed) {
  const random = new Random(seed);
  const rate = (second) => (second >= 600 && second < 900 ? 3 : 0.1);
  return Array.from({ length: 3600 }, (_, second) => random.binomial(100, rate(second) / 100));
}

/** The pods at the start of each minute. */
export function runTwin(arrivals, { seed, scrapeInterval, floorAt = () => 1 }) {
  const random = new Random(seed);
  const draw = (count) => Math.floor(random.uniform() * count);
  const [scrapePhase, syncPhase] = [draw(scrapeInterval), draw(15)];
  const hpa = new Hpa(RIG.scaling, 0, 1);
  const newPod = (readyAt) => ({ readyAt, freeAt: [0, 0, 0, 0], starts: [] });
  let [pods, scraped] = [[newPod(0)], 0];
  const minutes = { replicas: [], ready: [] };
  for (const [now, count] of arrivals.entries()) {
    const ready = pods.filter(({ readyAt }) => readyAt <= now);
    if (now % 60 === 0) minutes.replicas.push(pods.length);
    if (now % 60 === 0) minutes.ready.push(ready.length);
    if (now % scrapeInterval === scrapePhase)
      scraped = ready.flatMap(({ starts }) => starts.filter((at) => at > now)).length;
    if (now % 15 === syncPhase) {
      const desired = hpa.sync(now, pods.length, floorAt(Math.floor(now / 60)), scraped / 5);
      pods = Array.from({ length: desired }, (_, index) => pods[index] ?? newPod(now + RIG.coldStart));
    }
    for (let left = count; left > 0; left--) {
      const { freeAt, starts } = ready[draw(ready.length)];
      starts.push(Math.max(now + 0.5, freeAt.sort((a, b) => a - b)[0]));
      freeAt[0] = starts.at(-1) + 8 * random.erlang(2);
    }
  }
  return minutes;
}
