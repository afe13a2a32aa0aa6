import { HOUR, type Seconds } from "../../series/time.ts";
import type { MetricTrigger } from "../../target/triggers/trigger.ts";
import { slowness, tokenTimeAt } from "../fleet.ts";
import { type Service, STEP } from "../requests/queue.ts";
import { WaitHistogram } from "../requests/waits.ts";

/** The workload at the end of a step, as its metrics tell it. */
export interface Reading {
  waiting: number;
  running: number;
  /** Within the step. */
  arrived: number;
  completed: number;
  ready: number;
}

/** A longer window is taken as this long. */
const MAX_WINDOW: Seconds = HOUR;

/** A quantile of an Erlang distribution of two stages and a mean of 1, by iteration. */
function serviceQuantile(share: number): number {
  let doubled = 2;
  for (let round = 0; round < 20; round++) doubled = Math.log((1 + doubled) / Math.max(1e-6, 1 - share));
  return doubled / 2;
}

/** The value that one trigger's query gives, step by step. */
export class Gauge {
  /** In the signal's unit. What is scraped is one step old. */
  value = 0;
  readonly trigger: MetricTrigger;
  private readonly service: Service;
  private readonly busyCpu: number;
  /** The samples within the window, as a ring, and their sum. */
  private readonly samples: Float64Array;
  private sum = 0;
  private steps = 0;
  private scraped = 0;
  private readonly latencies: WaitHistogram | undefined;
  private readonly ownWork: number;
  private requests = 0;

  constructor(trigger: MetricTrigger, service: Service, busyCpu = 1) {
    const { signal, window, quantile, includesService } = trigger;
    this.trigger = trigger;
    this.service = service;
    this.busyCpu = busyCpu;
    this.samples = new Float64Array(Math.max(1, Math.round(Math.min(window, MAX_WINDOW) / STEP)));
    this.latencies = signal === "latency" ? new WaitHistogram() : undefined;
    if (this.latencies) service.waits.histograms.push(this.latencies);
    this.ownWork = !includesService ? 0 : quantile === undefined ? 1 : serviceQuantile(quantile);
  }

  read(reading: Reading): void {
    const { reads, isFresh, threshold, partitions = Number.POSITIVE_INFINITY } = this.trigger;
    const present = this.latencies ? this.latency(this.latencies, reading) : this.averaged(this.sample(reading));
    const value = reads === "queue" || (isFresh && reading.ready > 0) ? present : this.scraped;
    this.value = Math.min(value, partitions * threshold);
    this.scraped = reads === "pods" && reading.ready === 0 ? 0 : present;
  }

  private sample({ waiting, running, arrived, completed, ready }: Reading): number {
    const { signal, aggregation } = this.trigger;
    const { replica } = this.service.fleet;
    const pods = aggregation === "sum" ? 1 : Math.max(1, ready);
    switch (signal) {
      case "waiting":
        return waiting / pods;
      case "running":
        return running / pods;
      case "inside":
        return (waiting + running) / pods;
      case "arrivals":
        return arrived / STEP / pods;
      case "completions":
        return completed / STEP / pods;
      case "prefill": {
        // Without a first-token time, a waiting prompt counts as all of a replica's time for one request.
        const each = replica.firstTokenTime || 1 / this.service.fleet.requestRate;
        return ((waiting + (completed / STEP) * replica.firstTokenTime) * each) / pods;
      }
      case "token-time":
        return running > 0 ? tokenTimeAt(replica, running / Math.max(1, ready)) : 0;
      default:
        return ((signal === "cpu" ? this.busyCpu : 1) * Math.min(ready, running / replica.maxBatch)) / pods;
    }
  }

  private averaged(sample: number): number {
    const { samples } = this;
    if (samples.length === 1) return sample;
    const slot = this.steps++ % samples.length;
    this.sum += sample - (samples[slot] ?? 0);
    samples[slot] = sample;
    return Math.max(0, this.sum) / Math.min(this.steps, samples.length);
  }

  /** Old waits decay exponentially, at the rate that gives them the same mean age as the query's window would. */
  private latency(latencies: WaitHistogram, { completed, running, ready }: Reading): number {
    const { quantile } = this.trigger;
    const { replica } = this.service.fleet;
    const requestTime = replica.soloTime * slowness(replica, running / Math.max(1, ready));
    const requests = this.requests + completed;
    const wait = quantile === undefined ? latencies.mean(requests) : latencies.quantile(quantile, requests);
    const kept = 1 - 2 / (this.samples.length + 1);
    latencies.fade(kept);
    this.requests = requests * kept;
    return this.averaged(completed) * this.samples.length < 0.5 ? 0 : wait + this.ownWork * requestTime;
  }
}
