import { raw } from "hono/html";
import type { Child, FC } from "hono/jsx";
import { readFleet } from "../../fleet/fleet.ts";
import { localDateTime } from "../../series/calendar.ts";
import { sum } from "../../series/statistics.ts";
import { MINUTE } from "../../series/time.ts";
import { formatNumber, formatRange, formatShare } from "../../text/format.ts";
import { PAGE_SCRIPT, UPLOT_SCRIPT } from "../../text/io/assets.ts";
import { HtmlTable, ListSection, renderPage, Swatch } from "../../text/io/html.tsx";
import type { Backtest } from "../backtest.ts";
import { largestPeaks, type Peak } from "../peaks.ts";
import { toReplicaHours } from "../policy.ts";
import { listSteps } from "../report/advice.ts";
import { listAssumptions } from "../report/assumptions.ts";
import { chartData } from "../report/chart-data.ts";
import { getResult, nameRoles, type ReportOptions } from "../report/month.ts";
import { type BacktestSummary, summarizeBacktest } from "../report/summary.ts";
import { comparedTable, labelPolicy, lateCostTable, policyTable, splitTable } from "../report/tables.ts";
import { describeWhatIf } from "../report/what-if.ts";

function renderVerdict(backtest: Backtest, summary: BacktestSummary, options: ReportOptions): Child {
  const { headline, details, basis, restsOn, terms } = summary;
  return (
    <section id="verdict">
      <h2>{headline}</h2>
      {basis !== "contradicted" && <HtmlTable {...splitTable(backtest, summary, options)} />}
      {details.length > 0 && <p>{details.join(" ")}</p>}
      <p class={`basis ${basis}`}>
        <b>Basis: {basis}.</b> {restsOn}
      </p>
      <p class="caption">{terms}</p>
    </section>
  );
}

/** Where page/charts.js draws. */
const Chart: FC<{ id: string; label: string }> = ({ id, label }) => (
  // biome-ignore lint/a11y/useSemanticElements: a fieldset is for a form, and this holds a canvas and its legend.
  <div id={id} class="chart" role="group" aria-label={label} />
);

const CHECK_SECTION = (
  <section id="check-section">
    <h2>Simulated over real replicas</h2>
    <p>
      Replicas in all states, as means of a quarter of an hour. Drag across the chart to zoom, and click twice to go
      back.
    </p>
    <Chart id="check" label="Simulated and real replicas over time" />
  </section>
);

const TIMELINE_SECTION = (
  <section id="timeline-section">
    <h2>Minute by minute</h2>
    <p>
      Ready replicas over demand, which is shaded. The band is the most demand that forewarm expected within the next
      lead time, from the median to the 90th percentile. Drag across the chart to zoom.
    </p>
    <nav aria-label="Timeline">
      <button type="button" data-pan="-0.5">
        Earlier
      </button>
      <button type="button" data-pan="0.5">
        Later
      </button>
      <button type="button" data-zoom="0.4">
        Zoom in
      </button>
      <button type="button" data-zoom="2.5">
        Zoom out
      </button>
      <button type="button" data-zoom="Infinity">
        All
      </button>
    </nav>
    <Chart id="timeline" label="Demand, forecast, floor and ready replicas over time" />
  </section>
);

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

export function renderBacktestPage(backtest: Backtest, options: ReportOptions): string {
  const summary = summarizeBacktest(backtest, options);
  const roles = nameRoles(backtest, summary);
  const marks = { [summary.now.policy]: roles.now, [summary.after.policy]: roles.after };
  const knowsLateness = backtest.basis !== "contradicted";
  const peaks = largestPeaks(backtest.load);
  const whatIfs = backtest.whatIf.map((whatIf) => describeWhatIf(backtest, whatIf, options));
  const body = (
    <>
      {renderVerdict(backtest, summary, options)}
      {backtest.check && CHECK_SECTION}
      <section id="policies">
        <h2>Cost against lateness</h2>
        {knowsLateness && [
          <p>Lower and further left is better. A line is the trade that a policy offers across its settings.</p>,
          <Chart id="curve" label="Cost against the share of late requests" />,
        ]}
        <HtmlTable {...policyTable(backtest, options)} marks={marks} />
        <details>
          <summary>forewarm across its dial, with KEDA unchanged</summary>
          <HtmlTable {...lateCostTable(backtest, options)} />
        </details>
      </section>
      {backtest.compared.length > 0 && (
        <section id="compared-section">
          <h2>Other manifests</h2>
          <p>Each scales the same replicas under the same demand, without forewarm.</p>
          {knowsLateness && <Chart id="compared" label="Cost against the 99th percentile of the wait" />}
          <HtmlTable {...comparedTable(backtest, options)} />
        </section>
      )}
      {whatIfs.map(({ name, premise, table, conclusion }) => (
        <section class="what-if">
          <h2>What if: {name}</h2>
          <p>{premise}</p>
          <HtmlTable {...table} />
          <p>{conclusion}</p>
        </section>
      ))}
      {TIMELINE_SECTION}
      <section id="peaks">
        <h2>The largest peaks</h2>
        <p>Peaks are picked by height alone.</p>
        <div class="peaks">{peaks.map((peak) => renderPeak(backtest, summary, peak))}</div>
      </section>
      <section id="advice">
        <h2>What to change</h2>
        {listSteps(backtest, options.price).map(({ text, code }) => [<p>{text}</p>, <pre>{code}</pre>])}
      </section>
      <ListSection id="assumptions" title="Assumptions" items={listAssumptions(backtest, options)} />
    </>
  );
  const subtitle = formatRange(backtest.scored, backtest.settings.timezone);
  const badge = options.generated ? "Simulation on generated data" : "Simulation";
  return renderPage({ command: "backtest", name: options.name, subtitle, badge }, body, [
    <script type="application/json" id="data">
      {raw(chartData(backtest, summary, peaks, options))}
    </script>,
    <script>{raw(UPLOT_SCRIPT)}</script>,
    <script type="module">{raw(PAGE_SCRIPT)}</script>,
  ]);
}
