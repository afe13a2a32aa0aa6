import { quantile, sum } from "../../series/statistics.ts";

/** A smooth ramp is cut into about this many levels. */
const RAMP_LEVELS = 20;
/** A level has at least this many buckets. Fewer are a transition between two levels. */
const SHORTEST = 3;
/** Adjacent levels whose means differ by less than this factor are merged. */
const DISTINCT = 1.05;

/** The variance of the noise, from the differences between neighbours. The largest tenth are capped: they are steps. */
function estimateNoise(values: readonly number[]): number {
  const squares = values.slice(1).map((value, index) => (value - (values[index] ?? 0)) ** 2);
  const usual = quantile(squares, 0.9);
  return sum(squares.map((square) => Math.min(square, usual))) / (2 * squares.length) || 0;
}

/** The cuts with the least squared error, when each costs `penalty`. */
function bestCuts(values: readonly number[], penalty: number): number[] {
  const totals = [0];
  for (const value of values) totals.push((totals.at(-1) ?? 0) + value);
  const best = [{ cost: 0, from: 0 }];
  for (let to = 1; to <= values.length; to++) {
    let choice = { cost: Number.POSITIVE_INFINITY, from: 0 };
    for (let from = 0; from <= to - SHORTEST; from++) {
      // The sum of squares is the same for every way to cut, so only what the means explain is counted.
      const explained = ((totals[to] ?? 0) - (totals[from] ?? 0)) ** 2 / (to - from);
      const cost = (best[from]?.cost ?? 0) - explained + penalty;
      if (cost < choice.cost) choice = { cost, from };
    }
    best.push(choice);
  }
  const cuts = [values.length];
  while ((cuts[0] ?? 0) > 0) cuts.unshift(best[cuts[0] ?? 0]?.from ?? 0);
  return cuts;
}

/** The indexes at which a load changes level, from 0 to its length. */
export function levelEdges(loads: readonly number[]): number[] {
  // Under a square root, counts are equally noisy at every level, and the low steps of a ladder stay apart.
  const roots = loads.map(Math.sqrt);
  const ramp = (loads.length * Math.max(...roots) ** 2) / (6 * RAMP_LEVELS ** 3);
  const cuts = bestCuts(roots, Math.max(ramp, 4 * estimateNoise(roots) * Math.log(loads.length)));
  const meanLoad = (from = 0, to = 0): number => sum(loads.slice(from, to)) / (to - from);
  const edges = [0];
  for (let index = 1; index < cuts.length - 1; index++) {
    const means = [meanLoad(edges.at(-1), cuts[index]), meanLoad(cuts[index], cuts[index + 1])];
    if (Math.max(...means) > DISTINCT * Math.min(...means)) edges.push(cuts[index] ?? 0);
  }
  return [...edges, loads.length];
}
