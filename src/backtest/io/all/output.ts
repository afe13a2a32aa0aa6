import Papa from "papaparse";
import { escapeHtml } from "../../../text/escape.ts";
import { element, elements, renderPage } from "../../../text/io/html.ts";
import { wideTable } from "../../../text/io/wide-table.ts";
import { printable } from "../../../text/printable.ts";
import { columns } from "../../../text/terminal.ts";
import { cellsOf, footnotesOf, HEADER, headlineOf, type Ranked, type Ranking } from "../../report/ranking.ts";

const notesOf = ({ targets }: Ranking): string[] =>
  targets.flatMap(({ target, notes }) => notes.map((note) => `${target}: ${note}`));
const skippedOf = ({ skipped }: Ranking): string[] => skipped.map(({ name, why }) => `${name}: ${why}`);

export function renderRankingText(ranking: Ranking): string {
  const { targets } = ranking;
  const list = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];
  const table = columns([HEADER.map((name) => name.toUpperCase()), ...targets.map(cellsOf)]);
  return [
    headlineOf(ranking),
    ...(targets.length > 0 ? ["", ...table, "", ...footnotesOf(ranking)] : []),
    ...list("Notes", notesOf(ranking)),
    ...list("Skipped", skippedOf(ranking)),
  ]
    .map(printable)
    .join("\n");
}

/** Finer than any of the figures can bear. */
const DECIMALS = 6;
const rounded = (value: unknown): unknown =>
  typeof value === "number" ? Number(value.toFixed(DECIMALS)) : (value ?? null);

export function renderRankingJson({ targets, skipped }: Ranking): string {
  return JSON.stringify({ targets, skipped }, (_, value) => rounded(value), 2);
}

const CSV_FIELDS: Record<string, (each: Ranked) => unknown> = {
  target: ({ target }) => target,
  monthlySaving: ({ monthlySaving }) => monthlySaving,
  monthlyHoursSaved: ({ monthlyHoursSaved }) => monthlyHoursSaved,
  action: ({ action }) => action,
  verdict: ({ verdict }) => verdict,
  basis: ({ basis }) => basis,
  monthlyDollarsNow: ({ now }) => now.monthlyDollars,
  monthlyDollarsAfter: ({ after }) => after.monthlyDollars,
  monthlyHoursNow: ({ now }) => now.monthlyHours,
  monthlyHoursAfter: ({ after }) => after.monthlyHours,
  lateShareNow: ({ now }) => now.lateShare,
  lateShareAfter: ({ after }) => after.lateShare,
  notes: ({ notes }) => notes.join(" "),
};

/** What was skipped has a row too, with only its name and the cause. */
export function renderRankingCsv({ targets, skipped }: Ranking): string {
  const data = [
    ...targets.map((each) =>
      Object.fromEntries(Object.entries(CSV_FIELDS).map(([name, of]) => [name, rounded(of(each))])),
    ),
    ...skipped.map(({ name, why }) => ({ target: printable(name), skipped: printable(why) })),
  ];
  return Papa.unparse(data, { columns: [...Object.keys(CSV_FIELDS), "skipped"], escapeFormulae: true, newline: "\n" });
}

function rowOf(ranked: Ranked): { name: string; cells: string[] } {
  const { target, report = "", headline } = ranked;
  const href = report.split("/").map(encodeURIComponent).join("/");
  const link = `<a href="${escapeHtml(href)}" title="${escapeHtml(headline)}">${escapeHtml(target)}</a>`;
  return { name: link, cells: cellsOf(ranked).slice(1) };
}

export function renderRankingPage(ranking: Ranking): string {
  const { name, targets, skipped } = ranking;
  const list = (title: string, lines: string[]): string =>
    lines.length > 0 ? `<section>${element("h2", title)}<ul>${elements("li", lines)}</ul></section>` : "";
  const table = wideTable(HEADER, targets.map(rowOf)) + element("p", footnotesOf(ranking).join(" "));
  const body = [
    "<style>a { color: var(--keda) }</style>",
    `<section id="verdict">${element("h2", headlineOf(ranking))}${targets.length > 0 ? table : ""}</section>`,
    list("Notes", notesOf(ranking)),
    list("Skipped", skippedOf(ranking)),
  ];
  const subtitle = `${targets.length} ranked, and ${skipped.length} skipped`;
  return renderPage({ kind: "backtest", name, subtitle, badge: "Simulation", body: body.join("\n") });
}
