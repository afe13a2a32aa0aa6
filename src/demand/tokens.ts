import * as z from "zod";

/** What a prompt token is taken to cost beside an output token, while the data cannot tell them apart. */
export const ASSUMED_PROMPT_WEIGHT = 0.25;
/** A prompt is read in one pass and an answer is written a token at a time, so a weight outside these is noise. */
const [LEAST_PROMPT_WEIGHT, MOST_PROMPT_WEIGHT] = [0.005, 1];
/** The assumed weight counts as much as data whose ratio of prompt to output tokens varies by about 3%. */
const PRIOR_STRENGTH = 0.001;

export interface Tokens {
  prompt: number;
  output: number;
}

/** The sums of products that least squares needs: of prompt tokens, output tokens and the time that they took. */
export const momentsSchema = z.object({
  pp: z.number(),
  po: z.number(),
  oo: z.number(),
  pt: z.number(),
  ot: z.number(),
});

export type Moments = z.infer<typeof momentsSchema>;

export const NO_MOMENTS: Moments = { pp: 0, po: 0, oo: 0, pt: 0, ot: 0 };

/** `time` is in any one unit. An observation with a gap in it is left out. */
export function withObservation(sums: Moments, { prompt, output }: Tokens, time: number): Moments {
  if (!Number.isFinite(prompt + output + time)) return sums;
  return {
    pp: sums.pp + prompt * prompt,
    po: sums.po + prompt * output,
    oo: sums.oo + output * output,
    pt: sums.pt + prompt * time,
    ot: sums.ot + output * time,
  };
}

/** What a prompt token costs beside an output token. Undefined unless the mix of the two has varied. */
export function measuredPromptWeight({ pp, po, oo, pt, ot }: Moments): number | undefined {
  if (!(1 - (po * po) / (pp * oo) > PRIOR_STRENGTH && pt + ot > 0)) return undefined;
  // One more observation, which says that the two costs are in the assumed ratio.
  const prior = PRIOR_STRENGTH * pp;
  const [a, b, d] = [pp + prior, po - prior * ASSUMED_PROMPT_WEIGHT, oo + prior * ASSUMED_PROMPT_WEIGHT ** 2];
  const [promptCost, outputCost] = [d * pt - b * ot, a * ot - b * pt];
  if (outputCost <= 0) return MOST_PROMPT_WEIGHT;
  return Math.min(MOST_PROMPT_WEIGHT, Math.max(LEAST_PROMPT_WEIGHT, promptCost / outputCost));
}

/** The share of a mean request's work that one token of each kind is. */
export function tokenWeights(mean: Tokens, promptWeight: number): Tokens {
  const work = promptWeight * mean.prompt + mean.output;
  return { prompt: promptWeight / work, output: 1 / work };
}

export const weighTokens = (tokens: Tokens, weights: Tokens): number =>
  tokens.prompt * weights.prompt + tokens.output * weights.output;

/** The columns of a request log. NaN is an empty cell. */
export interface TokenColumns {
  prompt: readonly number[];
  output: readonly number[];
  /** How long each request took, in any one unit. The weights are measured from it. */
  duration?: readonly number[] | undefined;
}

/**
 * Each request's work, in mean requests, so that the total is still the number of rows and a throughput in requests
 * still holds. One without tokens, as a refused request is, counts as a mean one. `summary` says what the weights rest on.
 */
export function weighRequests({ prompt, output, duration }: TokenColumns): { work: number[]; summary: string } {
  const rowAt = (index: number): Tokens => ({ prompt: prompt[index] || 0, output: output[index] || 0 });
  const total = { requests: 0, prompt: 0, output: 0 };
  let moments = NO_MOMENTS;
  for (const index of prompt.keys()) {
    const row = rowAt(index);
    if (row.prompt + row.output === 0) continue;
    total.requests++;
    total.prompt += row.prompt;
    total.output += row.output;
    if (duration) moments = withObservation(moments, row, duration[index] ?? Number.NaN);
  }
  const mean = { prompt: total.prompt / total.requests || 0, output: total.output / total.requests || 0 };
  const measured = measuredPromptWeight(moments);
  const promptWeight = measured ?? ASSUMED_PROMPT_WEIGHT;
  const weights = tokenWeights(mean, promptWeight);
  return {
    work: prompt.map((_, index) => weighTokens(rowAt(index), weights) || 1),
    summary:
      `weighed in mean requests of ${Math.round(mean.prompt)} prompt and ${Math.round(mean.output)} output tokens, ` +
      `with a prompt token ${measured ? "measured" : "assumed"} to cost ${promptWeight.toPrecision(2)} of an output token`,
  };
}
