import { replay } from "../../../src/backtest/replay.ts";
import { simulate } from "../../../src/fleet/simulate.ts";
import type { Priors } from "../../../src/forecast/priors.ts";
import { type Series, seriesEnd, within } from "../../../src/series/series.ts";
import { quantile, sum } from "../../../src/series/statistics.ts";
import { HOUR, type Seconds } from "../../../src/series/time.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { queueScaling } from "../../support/scaling.ts";

/** Every trace is scaled so that its peak keeps this many replicas busy, each with one message of ten seconds. */
const PEAK = 40;
const SETTINGS = {
  ...DEFAULT_SETTINGS,
  throughput: 0.1,
  serviceTime: 10,
  scaling: queueScaling({ queueLength: 0.85 }),
};

export const geometricMean = (values: number[]) => Math.exp(sum(values.map(Math.log)) / values.length);

/** The last `span` of a trace, with floors and with KEDA alone. `cost` and `hours` are ratios of the two. */
export function score(trace: Series, span: Seconds, priors?: Priors) {
  const { throughput, lateCost } = SETTINGS;
  const scale = (PEAK * throughput) / quantile([...trace.values], 0.999);
  const history = { ...trace, values: trace.values.map((rate) => rate * scale) };
  const range = { from: seriesEnd(history) - span, to: seriesEnd(history) };
  const [floors] = replay({ history, range, settings: SETTINGS, lateCosts: [lateCost], priors });

  const known = [...within(history, range).values].filter((rate) => rate >= 0);
  const workHours = (sum(known) / known.length / throughput) * (span / HOUR);
  const [ours, alone] = [floors, []].map((each) => {
    const { replicaHours, lateShare } = simulate({ demand: history, range, floors: each, settings: SETTINGS });
    return { replicaHours, lateShare, cost: replicaHours + lateCost * lateShare * workHours };
  });
  return {
    cost: ours.cost / alone.cost,
    hours: ours.replicaHours / alone.replicaHours,
    late: ours.lateShare,
    lateAlone: alone.lateShare,
  };
}
