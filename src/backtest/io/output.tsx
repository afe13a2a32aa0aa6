import { raw } from "hono/html";
import type { Child } from "hono/jsx";
import { readFleet } from "../../fleet/fleet.ts";
import { localDateTime } from "../../series/calendar.ts";
import { sum } from "../../series/statistics.ts";
import { MINUTE } from "../../series/time.ts";
import { type Block, listSection, type Section } from "../../text/document.ts";
import { formatNumber, formatRange, formatShare } from "../../text/format.ts";
import { PAGE_SCRIPT, UPLOT_SCRIPT } from "../../text/io/assets.ts";
import { renderPage, Swatch } from "../../text/io/html.tsx";
import { renderText } from "../../text/io/plain.ts";
import type { Backtest } from "../backtest.ts";
import { largestPeaks, type Peak } from "../peaks.ts";
import { toReplicaHours } from "../policy.ts";
import { listSteps } from "../report/advice.ts";
import { listAssumptions } from "../report/assumptions.ts";
import { chartData } from "../report/chart-data.ts";
import { getResult, markPolicies, type ReportOptions } from "../report/month.ts";
import { type BacktestSummary, summarizeBacktest } from "../report/summary.ts";
import { comparedTable, labelPolicy, lateCostTable, policyTable, splitTable } from "../report/tables.ts";
import { describeWhatIf } from "../report/what-if.ts";

/** Where page/charts.js draws, under a caption. */
function chart(id: string, label: string, caption: Child): Block {
  // biome-ignore lint/a11y/useSemanticElements: a fieldset is for a form, and this holds a canvas and its legend.
  return { figure: [caption, <div id={id} class="chart" role="group" aria-label={label} />] };
}

const CHECK: Section = {
  id: "check-section",
  blocks: [
    chart("check", "Simulated and real replicas over time", [
      <h2>Simulated over real replicas</h2>,
      <p>Pods, Ready or not, as means of 15 minutes. Drag across the chart to zoom, and click twice to go back.</p>,
    ]),
  ],
};

const TIMELINE_BUTTONS = {
  Earlier: { "data-pan": -0.5 },
  Later: { "data-pan": 0.5 },
  "Zoom in": { "data-zoom": 0.4 },
  "Zoom out": { "data-zoom": 2.5 },
  All: { "data-zoom": "Infinity" },
};

const TIMELINE: Section = {
  id: "timeline-section",
  blocks: [
    chart("timeline", "Demand, forecast, floor and ready replicas over time", [
      <h2>Minute by minute</h2>,
      <p>
        Ready replicas over demand, which is shaded. The band is the most demand that forewarm expected within the next
        lead time, from the median to the 90th percentile. Drag across the chart to zoom.
      </p>,
      <nav aria-label="Timeline">
        {Object.entries(TIMELINE_BUTTONS).map(([name, data]) => (
          <button type="button" {...data}>
            {name}
          </button>
        ))}
      </nav>,
    ]),
  ],
};

function renderPeak(backtest: Backtest, { now, after }: BacktestSummary, { at, from, to }: Peak): Child {
  const { load, scored, settings } = backtest;
  const requests = sum(load.subarray(from, to)) * MINUTE * readFleet(settings).requestRate;
  const lines = [now, after].map(({ policy }) => {
    const { late, replicas } = getResult(backtest, policy).timeline;
    const share = formatShare(Math.min(1, sum(late.subarray(from, to)) / requests));
    const hours = formatNumber(toReplicaHours(replicas.subarray(from, to)));
    const text = `${labelPolicy(backtest, policy)}: ${share} late, ${hours} replica-hours`;
    return <span>{[<Swatch policy={policy} />, text]}</span>;
  });
  return (
    <figure>
      <figcaption>
        <b>{localDateTime(scored.from + at * MINUTE, settings.timezone)}</b>
        {lines}
      </figcaption>
      <div class="peak" />
    </figure>
  );
}

/** The answer comes first, and the annotations last, where a terminal leaves them in view. */
function writeSections(backtest: Backtest, summary: BacktestSummary, options: ReportOptions): Section[] {
  const { headline, details, basis, restsOn, terms } = summary;
  // A contradicted backtest has no lateness, and compares nothing.
  const isUsable = basis !== "contradicted";
  const verdict = [
    { heading: headline },
    isUsable && splitTable(backtest, summary, options),
    details.length > 0 && { sentences: details },
    { sentences: [`Basis: ${basis}. ${restsOn}`], style: `basis ${basis}` },
    { sentences: [terms], style: "caption" },
  ];
  const howToRead = "Lower and further left is better. A line is the trade that a policy offers across its settings.";
  const policies = [
    { heading: "Cost against lateness" },
    isUsable && chart("curve", "Cost against the share of late requests", <p>{howToRead}</p>),
    { ...policyTable(backtest, options), marks: isUsable ? markPolicies(backtest, summary) : {} },
    options.showsDial === true && lateCostTable(backtest, options),
  ];
  const compared = [
    { heading: "Other manifests" },
    "Each scales the same replicas under the same demand, without forewarm.",
    isUsable && chart("compared", "Cost against the 99th percentile of the wait", null),
    comparedTable(backtest, options),
  ];
  const whatIfs = backtest.whatIf.map((whatIf) => {
    const { premise, table, conclusion } = describeWhatIf(backtest, whatIf, options);
    return { style: "what-if", blocks: [{ heading: `What if: ${whatIf.name}` }, premise, table, conclusion] };
  });
  const peaks = [
    <h2>The largest peaks</h2>,
    <p>Peaks are picked by height alone.</p>,
    <div class="peaks">{largestPeaks(backtest.load).map((peak) => renderPeak(backtest, summary, peak))}</div>,
  ];
  const steps = listSteps(backtest, options.price).flatMap(({ text, code }) => [text, { code }]);
  return [
    { id: "verdict", blocks: verdict },
    ...(backtest.check ? [CHECK] : []),
    { id: "policies", blocks: policies },
    { id: "compared-section", blocks: backtest.compared.length > 0 ? compared : [] },
    ...whatIfs,
    TIMELINE,
    { id: "peaks", blocks: [{ figure: peaks }] },
    { id: "assumptions", ...listSection("Assumptions", listAssumptions(backtest, options)) },
    { id: "advice", blocks: [{ heading: "What to change" }, ...steps] },
  ];
}

export function renderBacktestText(backtest: Backtest, options: ReportOptions): string {
  return renderText(writeSections(backtest, summarizeBacktest(backtest, options), options));
}

export function renderBacktestPage(backtest: Backtest, options: ReportOptions): string {
  const summary = summarizeBacktest(backtest, options);
  const sections = writeSections(backtest, summary, { ...options, showsDial: true });
  const subtitle = formatRange(backtest.scored, backtest.settings.timezone);
  const badge = options.generated ? "Simulation on generated data" : "Simulation";
  return renderPage({ command: "backtest", name: options.name, subtitle, badge }, sections, [
    <script type="application/json" id="data">
      {raw(chartData(backtest, summary, options))}
    </script>,
    <script>{raw(UPLOT_SCRIPT)}</script>,
    <script type="module">{raw(PAGE_SCRIPT)}</script>,
  ]);
}
