import { formatDuration } from "../../series/duration.ts";
import { MINUTE } from "../../series/time.ts";
import { formatShare } from "../../text/format.ts";
import type { Backtest } from "../backtest.ts";
import { largestPeaks } from "../peaks.ts";
import type { PolicyName, PolicyResult } from "../policy.ts";
import { costScale, type Figures, getResult, type ReportOptions } from "./month.ts";
import { comparedRows, labelPolicy, listPolicies } from "./tables.ts";

/** How many colours the page has for compared manifests. */
const OTHER_COLOURS = 4;

const compact = (values: Int32Array | Float64Array): number[] => Array.from(values, (v) => Number(v.toPrecision(4)));

/** What tells one point of a policy's curve from the next. */
function describeSetting(name: PolicyName, { settings }: PolicyResult): string {
  if (name === "forewarm") return `, late-cost ${settings.lateCost}`;
  return name === "keda-tuned" ? `, minimum ${settings.base}` : "";
}

/** What page/charts.js draws. With `<` escaped, no text in it can close its script element. */
export function chartData(backtest: Backtest, figures: Figures, options: ReportOptions): string {
  const { load, expected, curves, scored, settings, check, slo } = backtest;
  const cost = costScale(backtest, options);
  const point = (label: string, result: PolicyResult): object => ({
    late: result.lateShare,
    wait: result.p99Wait,
    cost: cost.of(result),
    tip:
      `${label}: ${cost.format(cost.of(result))}, ${formatShare(result.lateShare)} late, ` +
      `p99 wait ${formatDuration(result.p99Wait)}`,
  });
  const ready = (name: PolicyName): object => ({
    name,
    label: labelPolicy(backtest, name),
    values: compact(getResult(backtest, name).timeline.ready),
  });
  const { floors } = getResult(backtest, figures.after.policy);
  const data = {
    start: scored.from,
    step: MINUTE,
    timezone: settings.timezone,
    costTitle: cost.title,
    slo: slo?.lateShare,
    curves: listPolicies(backtest).map(([name, own]) => {
      const label = labelPolicy(backtest, name);
      const results = [...new Set([own, ...(curves[name] ?? [])])];
      return { name, label, points: results.map((result) => point(label + describeSetting(name, result), result)) };
    }),
    compared: comparedRows(backtest).map(({ policy, label, result }, index) => ({
      name: policy ?? `other-${index % OTHER_COLOURS}`,
      label,
      points: [point(label, result)],
    })),
    demand: compact(load),
    p50: compact(expected.p50),
    p90: compact(expected.p90),
    floor: floors.length > 0 ? compact(floors) : undefined,
    now: ready(figures.now.policy),
    after: ready(figures.after.policy),
    check: check && {
      name: check.against,
      real: compact(check.observed),
      simulated: compact(backtest.policies[check.against].timeline.replicas),
    },
    peaks: largestPeaks(load),
  };
  return JSON.stringify(data).replaceAll("<", "\\u003c");
}
