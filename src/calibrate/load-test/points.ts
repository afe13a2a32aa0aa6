// Turns the steps of a load test into the points of a curve. A test sees a replica from outside, so waiting is inferred.
import { quantile } from "../../series/statistics.ts";
import type { Seconds } from "../../series/time.ts";
import { PLATEAU, type Point } from "../curve.ts";
import type { Step } from "./step.ts";

/** This many times the lowest latency shows that requests wait, or slow each other down. */
const SLOW = 1.5;
/** Losses count once they pass those of the light steps by this share: some requests fail at any load. */
const LOSSY = 0.05;
/** A replica is full once doubling the requests inside it gains less than a fifth: 2 to this power. */
const FLAT = 0.26;
/** A first token that takes this many times what the replica has for one request was mostly waited for. */
const MOSTLY_WAITING = 4;

export function sortByLoad(steps: readonly Step[]): Step[] {
  const byClients = steps.every(({ offered }) => offered === undefined || offered === Number.POSITIVE_INFINITY);
  const most = Math.max(...steps.map(({ throughput }) => throughput));
  // Among rates, a step of clients stands where its throughput does, or last if it is at the top.
  const asRate = ({ throughput, clients = 0 }: Step): number =>
    throughput >= PLATEAU * most ? Number.MAX_SAFE_INTEGER / 2 + clients : throughput;
  const load = (step: Step): number =>
    Math.min(Number.MAX_SAFE_INTEGER, step.offered ?? (byClients ? (step.clients ?? 0) : asRate(step)));
  return steps.toSorted((a, b) => load(a) - load(b));
}

/** By Little's law. Clients that pause between requests are not all inside. */
const countInside = ({ throughput, latency, clients = 0 }: Step): number => (latency ? throughput * latency : clients);

/** Whether a step has far more requests inside than a lighter one, and serves hardly more. */
function gainsLittle(step: Step, lighter: Step): boolean {
  const crowding = countInside(step) / countInside(lighter);
  return crowding >= 1.25 && step.throughput / lighter.throughput < crowding ** FLAT;
}

/** The part of a step's time to the first token that is work. It grows with the batch, as the token time does. */
function firstTokenWork({ firstTokenTime, tokenTime }: Step, steps: readonly Step[]): Seconds | undefined {
  if (!firstTokenTime || !tokenTime) return undefined;
  const quickest = Math.min(...steps.map((step) => step.firstTokenTime ?? Number.POSITIVE_INFINITY));
  const quickestToken = Math.min(...steps.map((step) => step.tokenTime ?? Number.POSITIVE_INFINITY));
  // Prompts are read in turn, so reading one takes no longer than the time between two completions.
  const longestRead = 1 / Math.max(...steps.map(({ throughput }) => throughput)) + quickestToken;
  const least = quickest > MOSTLY_WAITING * longestRead ? longestRead : quickest;
  return Math.min(firstTokenTime, (least * tokenTime) / quickestToken);
}

/** One point for each step. The steps are lightest first. */
export function toPoints(steps: readonly Step[]): Point[] {
  const best = Math.max(...steps.map(({ throughput }) => throughput));
  const quickest = Math.min(...steps.map(({ latency }) => latency ?? Number.POSITIVE_INFINITY));
  const top = steps.findIndex(({ throughput }) => throughput >= PLATEAU * best);
  const lightLosses = steps.slice(0, Math.max(1, top)).map(({ lost }) => lost);
  const usualLoss = steps.length > 1 ? quantile(lightLosses, 0.5) : 0;

  return steps.map((step, index) => {
    const { offered = 0, throughput, lost, latency, tokenTime } = step;
    const inside = countInside(step);
    const loses = index >= top && lost >= usualLoss + LOSSY;
    const point = { completions: throughput, tokenTime, closedLoop: step.clients !== undefined, weight: 1 };
    const firstTokenTime = firstTokenWork(step, steps);
    if (firstTokenTime && latency) {
      const workTime = latency - ((step.firstTokenTime ?? 0) - firstTokenTime);
      const running = throughput * workTime;
      return { ...point, running, waiting: inside - running, workTime, firstTokenTime, overloaded: loses };
    }
    const isSlow = !latency || latency >= SLOW * quickest;
    const fallsBehind = throughput < PLATEAU * offered * (1 - lost);
    const levelsOff = steps.slice(0, index).some((each) => each.throughput >= best / 2 && gainsLittle(step, each));
    const overloaded = loses || (index >= top && isSlow && (fallsBehind || levelsOff));
    // Of requests that were all sent at once, the latency is mostly waiting.
    return { ...point, running: inside, workTime: Number.isFinite(offered) ? latency : undefined, overloaded };
  });
}
