import { escapeHtml } from "../../text/escape.ts";
import { formatRange } from "../../text/format.ts";
import { element, elements, htmlTable, renderPage, swatch } from "../../text/io/html.ts";
import { wideTable } from "../../text/io/wide-table.ts";
import { type DetailedSavings, isOfOneTarget, missedOf, periodOf, type SavingsReport } from "../report/text.ts";
import {
  basisLinesOf,
  FLEET_KEY,
  fleetRowsOf,
  formatHours,
  headlineOf,
  idleLineOf,
  peaksLineOf,
  type Rows,
  sidesOf,
  totalLineOf,
  totalsOf,
} from "../report/words.ts";

const STYLE = `<style>
.days { display: grid; grid-template-columns: auto minmax(0, 1fr) auto; gap: 8px 12px; align-items: center; font-size: 0.85rem; font-variant-numeric: tabular-nums }
.days > span { white-space: nowrap; text-align: right }
.days div div { height: 7px; margin: 2px 0; border-radius: 2px }
section.gain { border-left: 5px solid var(--perfect) }
section.loss { border-left: 5px solid var(--forewarm-tuned) }
</style>`;

const table = ({ header, rows }: Rows): string => htmlTable({ header, rows: rows.map((cells) => ({ cells })) });

function daysChart({ days }: DetailedSavings): string {
  const most = Math.max(...days.flatMap(({ keda, forewarm }) => [keda, forewarm])) || 1;
  const bar = (hours: number, side: string): string =>
    `<div style="width:${((100 * hours) / most).toFixed(1)}%;background:var(--${side})" title="${formatHours(hours)} replica-hours"></div>`;
  const rows = days.map(({ date, keda, forewarm }) => {
    const change = `${formatHours(Math.abs(keda - forewarm))} ${forewarm > keda ? "more" : "fewer"}`;
    return `${element("span", date)}<div>${bar(keda, "keda")}${bar(forewarm, "forewarm")}</div>${element("span", change)}`;
  });
  return `<p class="caption">Replica-hours each day: ${swatch("keda")}KEDA alone &nbsp; ${swatch("forewarm")}with forewarm</p>
<div class="days">${rows.join("\n")}</div>`;
}

function targetSection(savings: DetailedSavings, isAlone: boolean): string {
  const missed = missedOf(savings);
  return [
    `<section class="${savings.outcome}">`,
    element("p", `${isAlone ? "" : `${savings.target}: `}${periodOf(savings)}`),
    element("h2", headlineOf(savings)),
    element("p", `${peaksLineOf(savings)} ${idleLineOf(savings)}`),
    table(sidesOf(savings)),
    `<p class="basis ${savings.basis}">${escapeHtml(basisLinesOf(savings).join(" "))}</p>`,
    daysChart(savings),
    missed.rows.length > 0
      ? `${element("b", missed.title)}${table(missed)}<p>To see why: ${element("code", missed.command)}</p>`
      : "",
    "</section>",
  ].join("\n");
}

export function renderSavingsPage(report: SavingsReport): string {
  const { scope, range, savings, skipped } = report;
  const isAlone = isOfOneTarget(report);
  const { header, rows } = fleetRowsOf(savings);
  const all = wideTable(
    header,
    rows.map(([name = "", ...cells]) => ({ name: escapeHtml(name), cells })),
  );
  const fleet = `<section id="verdict">${elements("h2", totalsOf(savings).map(totalLineOf))}${all}${element("p", FLEET_KEY)}</section>`;
  const reasons = skipped.map(({ target, why }) => `${target}: ${why}.`);
  const body = [
    STYLE,
    isAlone || savings.length === 0 ? "" : fleet,
    ...savings.map((each) => targetSection(each, isAlone)),
    reasons.length > 0 ? `<section><h2>No figures</h2><ul>${elements("li", reasons)}</ul></section>` : "",
  ];
  const subtitle = formatRange(range, "UTC");
  return renderPage({
    kind: "savings",
    name: scope ?? "Every target",
    subtitle,
    badge: "Part simulation",
    body: body.join("\n"),
  });
}
