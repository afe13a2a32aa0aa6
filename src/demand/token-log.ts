import * as z from "zod";
import { type Series, seriesEnd } from "../series/series.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds, type TimeRange, WEEK } from "../series/time.ts";
import {
  ASSUMED_PROMPT_WEIGHT,
  measuredPromptWeight,
  momentsSchema,
  NO_MOMENTS,
  type Tokens,
  tokenWeights,
  weighTokens,
  withObservation,
} from "./tokens.ts";

const READ_EVERY: Seconds = HOUR;
/** A request's tokens are counted only when it ends. Pooling minutes puts them beside the time that they took. */
const POOLED_MINUTES = 10;
const HALF_LIFE: Seconds = WEEK;
/** The mean request is fixed only after a whole day and at least this many requests. */
const AMPLE_REQUESTS = 200;
/** A minute's request size is averaged over at least this many requests, looking back for up to 10 minutes. */
const ENOUGH_REQUESTS = 20;
const LOOK_BACK_MINUTES = 10;
/** One wrong reading moves a minute's demand by this factor at most. */
const MAX_SIZE = 20;

/** A model server's minutes: the requests and tokens that it finished, a second, and the requests that it ran at once. */
export type TokenSeries = Record<"requests" | "prompt" | "output" | "inFlight", Series>;

export const tokenLogSchema = z.object({
  readTo: z.number(),
  moments: momentsSchema,
  /**
   * Sums over the first whole day, whose mean request is the unit of work from then on. A unit that followed the
   * traffic would hide its growth, and spoil every throughput that was measured or annotated before.
   */
  firstDay: z.object({ minutes: z.number(), requests: z.number(), prompt: z.number(), output: z.number() }),
});

export type TokenLog = z.infer<typeof tokenLogSchema>;

export const NO_TOKENS: TokenLog = {
  readTo: 0,
  moments: NO_MOMENTS,
  firstDay: { minutes: 0, requests: 0, prompt: 0, output: 0 },
};

/** The minutes whose tokens should be read now. Undefined until an hour of them is unread. */
export function dueTokens({ readTo }: TokenLog, metricDelay: Seconds, now: Instant): TimeRange | undefined {
  const to = alignDown(now - metricDelay, MINUTE);
  // A `readTo` that is over an hour ahead was written by a wrong clock.
  const from = readTo > to + READ_EVERY ? to - READ_EVERY : Math.max(readTo, to - DAY);
  return to - from >= READ_EVERY ? { from, to } : undefined;
}

/** The sums of the minutes from `first` up to `end` in which every series has a value. */
function sumMinutes(series: TokenSeries, first: number, end: number): TokenLog["firstDay"] & { inFlight: number } {
  const total = { minutes: 0, requests: 0, prompt: 0, output: 0, inFlight: 0 };
  const names = ["requests", "prompt", "output", "inFlight"] as const;
  for (let index = Math.max(0, first); index < end; index++) {
    if (!names.every((name) => (series[name].values[index] ?? -1) >= 0)) continue;
    total.minutes++;
    for (const name of names) total[name] += series[name].values[index] ?? 0;
  }
  return total;
}

/**
 * By Little's law, the requests in flight equal the time that each second's tokens take. A fit of that time to the
 * prompt and output tokens gives the cost of each kind.
 */
export function observeTokens(log: TokenLog, series: TokenSeries): TokenLog {
  const { length } = series.requests.values;
  const fading = 0.5 ** ((length * MINUTE) / HALF_LIFE);
  const { pp, po, oo, pt, ot } = log.moments;
  let moments = { pp: pp * fading, po: po * fading, oo: oo * fading, pt: pt * fading, ot: ot * fading };
  for (let first = 0; first < length; first += POOLED_MINUTES) {
    const pooled = sumMinutes(series, first, first + POOLED_MINUTES);
    moments = withObservation(moments, pooled, pooled.inFlight);
  }
  const known = log.firstDay;
  const isSettled = known.minutes * MINUTE >= DAY && known.requests * MINUTE >= AMPLE_REQUESTS;
  const added = sumMinutes(series, 0, isSettled ? 0 : length);
  const firstDay = {
    minutes: known.minutes + added.minutes,
    requests: known.requests + added.requests,
    prompt: known.prompt + added.prompt,
    output: known.output + added.output,
  };
  return { readTo: seriesEnd(series.requests), moments, firstDay };
}

/** Undefined until tokens have been counted. */
export function estimateWeights({ moments, firstDay }: TokenLog, meanRequest?: Tokens): Tokens | undefined {
  const { requests, prompt, output } = firstDay;
  const mean = meanRequest ?? { prompt: prompt / requests, output: output / requests };
  const promptWeight = measuredPromptWeight(moments) ?? ASSUMED_PROMPT_WEIGHT;
  return mean.prompt + mean.output > 0 && requests > 0 ? tokenWeights(mean, promptWeight) : undefined;
}

/**
 * Requests a second as work, in mean requests. A count of tokens stops rising once the servers are full, so this counts
 * each minute's `requests`, and takes them to be as large as those that ended in that minute.
 */
export function weighed(requests: Series, series: TokenSeries, weights: Tokens): Series {
  let size = 1;
  const values = requests.values.map((rate, index) => {
    let ended = sumMinutes(series, index, index + 1);
    for (let back = 1; back < LOOK_BACK_MINUTES && ended.requests * MINUTE < ENOUGH_REQUESTS; back++) {
      ended = sumMinutes(series, index - back, index + 1);
    }
    const work = weighTokens(ended, weights);
    if (ended.requests > 0 && work > 0) size = Math.min(MAX_SIZE, Math.max(1 / MAX_SIZE, work / ended.requests));
    return rate * size;
  });
  return { ...requests, values };
}
