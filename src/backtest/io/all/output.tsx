import Papa from "papaparse";
import { HtmlTable, ListSection, renderPage } from "../../../text/io/html.tsx";
import { printable } from "../../../text/printable.ts";
import { columns } from "../../../text/terminal.ts";
import type { PooledRanking } from "../../report/pools.ts";
import { formatCells, HEADER, listFootnotes, type Ranked, type Ranking, writeHeadline } from "../../report/ranking.ts";
import { explainCodes, tabulateGpus } from "../../report/ranking-key.ts";
import { GpuChart } from "./gpu-chart.tsx";

const listNotes = ({ targets }: Ranking): string[] =>
  targets.flatMap(({ target, notes }) => notes.map((note) => `${target}: ${note}`));

/** Each cause is said once, since a cluster may have hundreds of autoscalers that serve no model. */
function listSkipped({ skipped }: Ranking): string[] {
  const names = new Map<string, string[]>();
  for (const { name, why } of skipped) names.set(why, [...(names.get(why) ?? []), name]);
  return [...names].map(([why, some]) => `${some.join(", ")}: ${why}`);
}

export function renderRankingText(ranking: PooledRanking): string {
  const { targets } = ranking;
  const list = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];
  const table = columns([HEADER.map((name) => name.toUpperCase()), ...targets.map(formatCells)]);
  return [
    writeHeadline(ranking),
    ...(targets.length > 0 ? ["", ...table, "", ...listFootnotes(ranking)] : []),
    ...list("What the codes mean", explainCodes(ranking)),
    ...ranking.pools.flatMap((use) => {
      const { title, header, rows, notes } = tabulateGpus(use, ranking.pools);
      return list(title, [...columns([header, ...rows]), ...notes]);
    }),
    ...list("Notes", listNotes(ranking)),
    ...list("Skipped", listSkipped(ranking)),
  ]
    .map(printable)
    .join("\n");
}

/** More digits than any figure is accurate to. */
const DECIMALS = 6;
const rounded = (value: unknown): unknown =>
  Number.isNaN(value) ? null : typeof value === "number" ? Number(value.toFixed(DECIMALS)) : (value ?? null);

export function renderRankingJson({ targets, skipped, pools }: PooledRanking): string {
  return JSON.stringify(
    { targets, skipped, pools: pools.map(({ minutes, ...rest }) => rest) },
    (_, value) => rounded(value),
    2,
  );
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

export function renderRankingPage(ranking: PooledRanking): string {
  const { name, targets, skipped } = ranking;
  const rows = targets.map((ranked) => ({
    cells: formatCells(ranked),
    link: { href: (ranked.report ?? "").split("/").map(encodeURIComponent).join("/"), title: ranked.headline },
  }));
  const subtitle = `${targets.length} ranked, and ${skipped.length} skipped`;
  return renderPage({ command: "backtest", name, subtitle, badge: "Simulation" }, [
    <section id="verdict">
      <h2>{writeHeadline(ranking)}</h2>
      {rows.length > 0 && [<HtmlTable header={HEADER} rows={rows} isWide />, <p>{listFootnotes(ranking).join(" ")}</p>]}
    </section>,
    <ListSection title="What the codes mean" items={explainCodes(ranking)} />,
    ranking.pools.map((use) => {
      const { title, header, rows, notes } = tabulateGpus(use, ranking.pools);
      return (
        <section>
          <h2>{title}</h2>
          <p>
            {[
              "Size a reservation from these: at half the on-demand price, it pays for the GPUs that are in use half of the time.",
              ...notes,
            ].join(" ")}
          </p>
          <GpuChart use={use} />
          <HtmlTable header={header} rows={rows.map((cells) => ({ cells }))} isWide />
        </section>
      );
    }),
    <ListSection title="Notes" items={listNotes(ranking)} />,
    <ListSection title="Skipped" items={listSkipped(ranking)} />,
  ]);
}
