// Turns the steps of a load test into the points of a curve. A test sees a replica from outside, so waiting is inferred.
import { quantile } from "../../series/statistics.ts";
import type { Seconds } from "../../series/time.ts";
import { PLATEAU, type Point } from "../curve.ts";
import type { LoadStep } from "./step.ts";

/** This many times the lowest latency shows that requests wait, or slow each other down. */
const SLOW = 1.5;
/** A step is overloaded when it loses this much more than the light steps do. Some requests fail at any load. */
const LOSSY = 0.05;
/** A replica is full once doubling its concurrency adds under a fifth to its throughput: 2 ** 0.26 is 1.2. */
const FLAT = 0.26;
/** A time to the first token of this many times the longest possible prompt read is mostly waiting. */
const MOSTLY_WAITING = 4;

export function sortByLoad(steps: readonly LoadStep[]): LoadStep[] {
  const byClients = steps.every(({ offered }) => offered === undefined || offered === Number.POSITIVE_INFINITY);
  const most = Math.max(...steps.map(({ throughput }) => throughput));
  // In a test that mixes rates and clients, a step of clients sorts by its throughput, or last if that is near the most.
  const asRate = ({ throughput, clients = 0 }: LoadStep): number =>
    throughput >= PLATEAU * most ? Number.MAX_SAFE_INTEGER / 2 + clients : throughput;
  const load = (step: LoadStep): number =>
    Math.min(Number.MAX_SAFE_INTEGER, step.offered ?? (byClients ? (step.clients ?? 0) : asRate(step)));
  return steps.toSorted((a, b) => load(a) - load(b));
}

/** By Little's law. Clients that pause between requests do not all have one in flight. */
const findConcurrency = ({ throughput, latency, clients = 0 }: LoadStep): number =>
  latency ? throughput * latency : clients;

/** Whether a step has far more concurrency than a lighter one, and serves hardly more. */
function gainsLittle(step: LoadStep, lighter: LoadStep): boolean {
  const crowding = findConcurrency(step) / findConcurrency(lighter);
  return crowding >= 1.25 && step.throughput / lighter.throughput < crowding ** FLAT;
}

/** The part of a step's time to the first token that is work. It grows with the batch, as the token time does. */
function firstTokenWork({ firstTokenTime, tokenTime }: LoadStep, steps: readonly LoadStep[]): Seconds | undefined {
  if (!firstTokenTime || !tokenTime) return undefined;
  const quickest = Math.min(...steps.map((step) => step.firstTokenTime ?? Number.POSITIVE_INFINITY));
  const quickestToken = Math.min(...steps.map((step) => step.tokenTime ?? Number.POSITIVE_INFINITY));
  // Prompts are read in turn, so reading one takes no longer than the time between two completions.
  const longestRead = 1 / Math.max(...steps.map(({ throughput }) => throughput)) + quickestToken;
  const least = quickest > MOSTLY_WAITING * longestRead ? longestRead : quickest;
  return Math.min(firstTokenTime, (least * tokenTime) / quickestToken);
}

/** One point for each step. The steps are lightest first. */
export function toPoints(steps: readonly LoadStep[]): Point[] {
  const best = Math.max(...steps.map(({ throughput }) => throughput));
  const quickest = Math.min(...steps.map(({ latency }) => latency ?? Number.POSITIVE_INFINITY));
  const top = steps.findIndex(({ throughput }) => throughput >= PLATEAU * best);
  const lightLosses = steps.slice(0, Math.max(1, top)).map(({ lost }) => lost);
  const usualLoss = steps.length > 1 ? quantile(lightLosses, 0.5) : 0;

  return steps.map((step, index) => {
    const { offered = 0, throughput, lost, latency, tokenTime } = step;
    const concurrency = findConcurrency(step);
    const loses = index >= top && lost >= usualLoss + LOSSY;
    const point = { completions: throughput, tokenTime, closedLoop: step.clients !== undefined, weight: 1 };
    const firstTokenTime = firstTokenWork(step, steps);
    if (firstTokenTime && latency) {
      const workTime = latency - ((step.firstTokenTime ?? 0) - firstTokenTime);
      const running = throughput * workTime;
      return { ...point, running, waiting: concurrency - running, workTime, firstTokenTime, overloaded: loses };
    }
    const isSlow = !latency || latency >= SLOW * quickest;
    const fallsBehind = throughput < PLATEAU * offered * (1 - lost);
    const levelsOff = steps.slice(0, index).some((each) => each.throughput >= best / 2 && gainsLittle(step, each));
    const overloaded = loses || (index >= top && isSlow && (fallsBehind || levelsOff));
    // Of requests that were all sent at once, the latency is mostly waiting.
    return { ...point, running: concurrency, workTime: Number.isFinite(offered) ? latency : undefined, overloaded };
  });
}
