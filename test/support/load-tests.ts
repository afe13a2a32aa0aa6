// A simulated replica under a load test, and its results as each tool writes them.
import { quantile, sum } from "../../src/series/statistics.ts";
import { seededRandom } from "./random.ts";

export const BEGAN = 1_780_000_000.4;

export interface Replica {
  slots: number;
  serviceTime: number;
  /** It refuses a request that would wait longer than this. */
  patience?: number;
  /** For this long it takes four times as long. */
  warmUp?: number;
  /** A request takes the service time, give or take up to this share of it. */
  spread?: number;
}

export interface Sent {
  at: number;
  latency: number;
  outcome: "ok" | "refused" | "dropped";
}

function serverOf({ slots, serviceTime, patience = Infinity, warmUp = 0, spread = 0.4 }: Replica) {
  const random = seededRandom(1);
  const freeAt: number[] = Array(slots).fill(0);
  return (at: number): Sent => {
    const free = Math.min(...freeAt);
    if (free - at > patience) return { at, latency: 0.002, outcome: "refused" };
    const end = Math.max(at, free) + serviceTime * (1 - spread + 2 * spread * random()) * (at < warmUp ? 4 : 1);
    freeAt[freeAt.indexOf(free)] = end;
    return { at, latency: end - at, outcome: "ok" };
  };
}

export const ladder = (levels: number[], seconds: number) => (at: number) => levels[Math.floor(at / seconds)] ?? 0;

/** Evenly spaced, as k6 sends them, which drops one when all `vus` are busy. */
export function atRate(replica: Replica, rateAt: (at: number) => number, seconds: number, vus = Infinity): Sent[] {
  const serve = serverOf(replica);
  const sent: Sent[] = [];
  let ends: number[] = [];
  for (let at = 0; at < seconds; at += 1 / rateAt(at)) {
    ends = ends.filter((end) => end > at);
    const request: Sent = ends.length < vus ? serve(at) : { at, latency: 0, outcome: "dropped" };
    ends.push(at + request.latency);
    sent.push(request);
  }
  return sent;
}

export function atRandom(replica: Replica, rate: number, seconds: number): Sent[] {
  const [serve, random] = [serverOf(replica), seededRandom(2)];
  const sent: Sent[] = [];
  for (let at = 0; at < seconds; at += -Math.log(1 - random()) / rate) sent.push(serve(at));
  return sent;
}

export function withClients(replica: Replica, clientsAt: (at: number) => number, seconds: number): Sent[] {
  const serve = serverOf(replica);
  const sent: Sent[] = [];
  const next: number[] = [];
  for (let second = 0; second < seconds; second++) while (next.length < clientsAt(second)) next.push(second);
  for (let at = 0; at < seconds; at = Math.min(...next)) {
    const request = serve(at);
    next[next.indexOf(at)] = at + request.latency;
    sent.push(request);
  }
  return sent;
}

function k6Points(sent: Sent[], clientsAt?: (at: number) => number) {
  const requests = sent.flatMap(({ at, latency, outcome }) => {
    const time = BEGAN + at + latency;
    if (outcome === "dropped") return [{ metric: "dropped_iterations", time, value: 1, tags: { scenario: "test" } }];
    const tags = {
      scenario: "test",
      expected_response: `${outcome === "ok"}`,
      status: outcome === "ok" ? "200" : "503",
    };
    return [
      { metric: "http_reqs", time, value: 1, tags },
      { metric: "http_req_duration", time, value: 1000 * latency, tags },
    ];
  });
  const seconds = clientsAt ? Array.from({ length: Math.ceil(sent.at(-1).at) }, (_, second) => second) : [];
  const gauges = seconds.flatMap((second) => [
    { metric: "vus", time: BEGAN + second, value: clientsAt(second), tags: {} },
    { metric: "vus_max", time: BEGAN + second, value: clientsAt(seconds.length - 1), tags: {} },
  ]);
  return [...requests, ...gauges].sort((a, b) => a.time - b.time);
}

export function k6Json(sent: Sent[], clientsAt?: (at: number) => number): string {
  const lines = k6Points(sent, clientsAt).map(({ metric, time, ...data }) =>
    JSON.stringify({ metric, type: "Point", data: { time: new Date(1000 * time).toISOString(), ...data } }),
  );
  return `{"type":"Metric","data":{"name":"http_reqs","type":"counter"},"metric":"http_reqs"}\n${lines.join("\n")}\n`;
}

export function k6Csv(sent: Sent[], clientsAt?: (at: number) => number): string {
  const rows = k6Points(sent, clientsAt).map(({ metric, time, value, tags }) =>
    [metric, Math.floor(time), value.toFixed(6), tags.expected_response, tags.scenario, tags.status].join(),
  );
  return `metric_name,timestamp,metric_value,expected_response,scenario,status\n${rows.join("\n")}\n`;
}

export function locustHistory(
  sent: Sent[],
  clientsAt: (at: number) => number,
  { fullHistory = false, reportEvery = 1 } = {},
): string {
  const rows = Array.from({ length: Math.floor(sent.at(-1).at) }, (_, second) => {
    const ended = sent.filter(({ at, latency }) => at + latency <= second - (second % reportEvery));
    const shown = ended.filter(({ at, latency }) => !fullHistory || at + latency > second - 10);
    const [all, recent] = [ended, shown].map((some) => some.map(({ latency }) => 1000 * latency));
    const p95 = Math.round(quantile(recent, 0.95)) || "N/A";
    const failures = ended.filter(({ outcome }) => outcome !== "ok").length;
    const names = fullHistory ? ['POST,"/v1/chat,completions"', ",Aggregated"] : [",Aggregated"];
    const totals = [p95, ended.length, failures, sum(all) / all.length || 0, all.length > 0 ? Math.min(...all) : 0];
    return names.map((name) => [Math.floor(BEGAN) + second, clientsAt(second), name, ...totals].join());
  });
  const header =
    "Timestamp,User Count,Type,Name,95%,Total Request Count,Total Failure Count,Total Average Response Time,Total Min Response Time";
  return [header, ...rows.flat(), ""].join("\n");
}

/** What a tool says of a whole run. */
export function summaryOf(sent: Sent[]) {
  const latencies = sent.filter(({ outcome }) => outcome === "ok").map(({ latency }) => latency);
  const duration = Math.max(...sent.map(({ at, latency }) => at + latency));
  return {
    completed: latencies.length,
    failed: sent.length - latencies.length,
    throughput: latencies.length / duration,
    mean: sum(latencies) / latencies.length,
    p95: quantile(latencies, 0.95),
  };
}
