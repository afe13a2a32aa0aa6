import Papa from "papaparse";
import { groupBy } from "../../../series/statistics.ts";
import { listSection, type Section } from "../../../text/document.ts";
import { renderPage } from "../../../text/io/html.tsx";
import { renderText } from "../../../text/io/plain.ts";
import { printable } from "../../../text/printable.ts";
import type { PooledRanking } from "../../report/pools.ts";
import { listFootnotes, type Ranked, type Ranking, tabulateRanking, writeHeadline } from "../../report/ranking.ts";
import { describeGpus, explainCodes } from "../../report/ranking-key.ts";
import { GpuChart } from "./gpu-chart.tsx";

const HOW_TO_RESERVE =
  "Size a reservation from these: at half the on-demand price, it pays for the GPUs that are in use half of the time.";

/** Each cause is said once, since a cluster may have hundreds of autoscalers that serve no model. */
function listSkipped({ skipped }: Ranking): string[] {
  return Array.from(
    groupBy(skipped, ({ why }) => why),
    ([why, some]) => `${some.map(({ name }) => name).join(", ")}: ${why}`,
  );
}

function writeSections(ranking: PooledRanking): Section[] {
  const { targets, pools } = ranking;
  const table = targets.length > 0 ? [tabulateRanking(ranking), { sentences: listFootnotes(ranking) }] : [];
  const gpus = pools.map((use) => {
    const { heading, notes, table } = describeGpus(use, pools);
    return {
      blocks: [{ heading }, { sentences: [HOW_TO_RESERVE, ...notes] }, { figure: <GpuChart use={use} /> }, table],
    };
  });
  const notes = targets.flatMap(({ target, notes }) => notes.map((note) => `${target}: ${note}`));
  return [
    { id: "verdict", blocks: [{ heading: writeHeadline(ranking) }, ...table] },
    listSection("What the codes mean", explainCodes(ranking)),
    ...gpus,
    listSection("Notes", notes),
    listSection("Skipped", listSkipped(ranking)),
  ];
}

export const renderRankingText = (ranking: PooledRanking): string => renderText(writeSections(ranking));

export function renderRankingPage(ranking: PooledRanking): string {
  const { name, targets, skipped } = ranking;
  const subtitle = `${targets.length} ranked, and ${skipped.length} skipped`;
  return renderPage({ command: "backtest", name, subtitle, badge: "Simulation" }, writeSections(ranking));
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
