import { readFleet } from "../../fleet/fleet.ts";
import { localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { MINUTE } from "../../series/time.ts";
import { escapeHtml } from "../../text/escape.ts";
import { formatNumber, formatRange, formatShare } from "../../text/format.ts";
import { PAGE_SCRIPT, UPLOT_SCRIPT } from "../../text/io/assets.ts";
import { element, elements, htmlTable, renderPage, swatch } from "../../text/io/html.ts";
import type { Backtest } from "../backtest.ts";
import { largestPeaks, type Peak } from "../peaks.ts";
import { hoursOf, type PolicyName, type PolicyResult, totalOf } from "../policy.ts";
import { stepsOf } from "../report/advice.ts";
import { assumptionsOf } from "../report/assumptions.ts";
import { chartData } from "../report/chart-data.ts";
import { firmPrice, resultOf, rolesOf } from "../report/month.ts";
import type { ReportOptions } from "../report/options.ts";
import { type Summary, summaryOf } from "../report/summary.ts";
import { comparedTable, costScale, dialTable, labelOf, policyTable } from "../report/tables.ts";
import { rehearsalText } from "../report/what-if.ts";

function verdictSection(backtest: Backtest, summary: Summary, options: ReportOptions): string {
  const { headline, details, basis, restsOn, terms, now, after } = summary;
  const cost = costScale(backtest, options);
  const roles = rolesOf(backtest, summary);
  const tile = (label: string, show: (result: PolicyResult) => string): string => {
    const [from = "", to = ""] = [now, after].map(({ policy }) => show(resultOf(backtest, policy)));
    return `<div>${element("dt", label)}<dd class="change">${element("span", `${from} →`)} ${element("b", to)}</dd></div>`;
  };
  const named = (policy: PolicyName, role: string): string =>
    `<span>${swatch(policy)}${element("b", labelOf(backtest, policy))} (${role})</span>`;
  const costTitle = firmPrice(backtest, options) === undefined ? "Replica-hours a month" : cost.title;
  return `<section id="verdict">
${element("h2", headline)}
<p class="caption">${named(now.policy, roles.now)} → ${named(after.policy, roles.after)}</p>
<dl class="tiles">
${tile(costTitle, (result) => cost.format(cost.of(result)))}
${tile("Late requests", ({ lateShare }) => formatShare(lateShare))}
${tile("p99 wait", ({ p99Wait }) => formatDuration(p99Wait))}
</dl>
<p class="basis ${basis}">${element("b", `Basis: ${basis}.`)} ${escapeHtml(restsOn)}</p>
${element("p", [terms, ...details].join(" "))}
</section>`;
}

const chart = (id: string, label: string): string =>
  `<div id="${id}" class="chart" role="group" aria-label="${label}"></div>`;

function checkSection({ check }: Backtest): string {
  if (!check) return "";
  return `<section id="check-section">
<h2>Simulated over real replicas</h2>
<p>Replicas in all states, as means of a quarter of an hour. Drag across the chart to zoom, and click twice to go back.</p>
${chart("check", "Simulated and real replicas over time")}
</section>`;
}

function policiesSection(backtest: Backtest, summary: Summary, options: ReportOptions): string {
  const roles = rolesOf(backtest, summary);
  const marks = { [summary.now.policy]: roles.now, [summary.after.policy]: roles.after };
  return `<section id="policies">
<h2>Cost against lateness</h2>
<p>Lower and further left is better. A line is the trade that a policy offers across its settings.</p>
${chart("curve", "Cost against the share of late requests")}
${htmlTable(policyTable(backtest, options), marks)}
<details><summary>forewarm across its dial, with KEDA unchanged</summary>${htmlTable(dialTable(backtest, options))}</details>
</section>`;
}

function comparedSection(backtest: Backtest, options: ReportOptions): string {
  if (backtest.compared.length === 0) return "";
  return `<section id="compared-section">
<h2>Other manifests</h2>
<p>Each scales the same replicas under the same demand, without forewarm.</p>
${chart("compared", "Cost against the 99th percentile of the wait")}
${htmlTable(comparedTable(backtest, options))}
</section>`;
}

function rehearsalSections(backtest: Backtest, options: ReportOptions): string[] {
  return backtest.whatIf.map((rehearsal) => {
    const { name, premise, table, conclusion } = rehearsalText(backtest, rehearsal, options);
    return `<section class="what-if">${element("h2", `What if: ${name}`)}${element("p", premise)}
${htmlTable(table)}${element("p", conclusion)}</section>`;
  });
}

const TIMELINE_SECTION = `<section id="timeline-section">
<h2>Minute by minute</h2>
<p>Ready replicas over demand, which is shaded. The band is the most demand that forewarm expected within the next lead time,
from the median to the 90th percentile. Drag across the chart to zoom.</p>
<nav aria-label="Timeline"><button data-pan="-0.5">Earlier</button><button data-pan="0.5">Later</button><button
data-zoom="0.4">Zoom in</button><button data-zoom="2.5">Zoom out</button><button data-zoom="Infinity">All</button></nav>
${chart("timeline", "Demand, forecast, floor and ready replicas over time")}
</section>`;

function peakFigure(backtest: Backtest, { now, after }: Summary, { at, from, to }: Peak): string {
  const { load, scored, settings } = backtest;
  const requests = totalOf(load.subarray(from, to)) * MINUTE * readFleet(settings).requestRate;
  const lines = [now, after].map(({ policy }) => {
    const { late, replicas } = resultOf(backtest, policy).timeline;
    const share = formatShare(Math.min(1, totalOf(late.subarray(from, to)) / requests));
    const hours = formatNumber(hoursOf(replicas.subarray(from, to)));
    return `<span>${swatch(policy)}${escapeHtml(`${labelOf(backtest, policy)}: ${share} late, ${hours} replica-hours`)}</span>`;
  });
  const title = element("b", localDateTime(scored.from + at * MINUTE, settings.timezone));
  return `<figure><figcaption>${title}${lines.join("")}</figcaption><div class="peak"></div></figure>`;
}

export function renderBacktestPage(backtest: Backtest, options: ReportOptions): string {
  const summary = summaryOf(backtest, options);
  const peaks = largestPeaks(backtest.load);
  const steps = stepsOf(backtest, options.price).map(({ text, code }) => element("p", text) + element("pre", code));
  const sections = [
    verdictSection(backtest, summary, options),
    checkSection(backtest),
    policiesSection(backtest, summary, options),
    comparedSection(backtest, options),
    ...rehearsalSections(backtest, options),
    TIMELINE_SECTION,
    `<section id="peaks"><h2>The largest peaks</h2><p>Peaks are picked by height alone.</p>
<div class="peaks">${peaks.map((peak) => peakFigure(backtest, summary, peak)).join("\n")}</div></section>`,
    `<section id="advice"><h2>What to change</h2>${steps.join("\n")}</section>`,
    `<section id="assumptions"><h2>Assumptions</h2><ul>${elements("li", assumptionsOf(backtest, options))}</ul></section>`,
  ];
  return renderPage({
    kind: "backtest",
    name: options.name,
    subtitle: formatRange(backtest.scored, backtest.settings.timezone),
    badge: options.generated ? "Simulation on generated data" : "Simulation",
    body: sections.join("\n"),
    scripts: `<script type="application/json" id="data">${chartData(backtest, summary, peaks, options)}</script>
<script>${UPLOT_SCRIPT}</script>
<script type="module">${PAGE_SCRIPT}</script>`,
  });
}
