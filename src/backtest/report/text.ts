import { printableLines } from "../../text/printable.ts";
import type { TextTable } from "../../text/table.ts";
import type { Backtest } from "../backtest.ts";
import { listSteps } from "./advice.ts";
import { listAssumptions } from "./assumptions.ts";
import { nameRoles, type ReportOptions } from "./month.ts";
import { type BacktestSummary, summarizeBacktest } from "./summary.ts";
import { comparedTable, lateCostTable, policyTable } from "./tables.ts";
import { describeWhatIf } from "./what-if.ts";

/** Lines of up to 100 columns, broken at spaces. */
const LINE = /\S.{0,97}(?= |$)|\S+/g;

const wrap = (text: string, indent = ""): string => text.match(LINE)?.join(`\n${indent}`) ?? "";

/** Tables one under another, with the same columns, and each with its notes. */
function layOut(tables: readonly TextTable[]): string[] {
  const lines = tables.flatMap(({ header, rows }) => [header, ...rows.map(({ cells }) => cells)]);
  const width = (column: number): number => Math.max(...lines.map((cells) => cells[column]?.length ?? 0));
  const line = (cells: readonly string[]): string =>
    cells.map((cell, column) => (column === 0 ? cell.padEnd(width(0)) : cell.padStart(width(column)))).join("  ");
  return tables.map(({ header, rows }) =>
    [
      line(header),
      ...rows.map(({ cells }) => line(cells)),
      ...rows.flatMap(({ cells, note }) => (note ? [`  ${wrap(`${cells[0]}: ${note}`, "    ")}`] : [])),
    ].join("\n"),
  );
}

/** The two rows that the headline is read from. */
function twoRows(backtest: Backtest, { header, rows }: TextTable, summary: BacktestSummary): TextTable {
  const roles = nameRoles(backtest, summary);
  const row = (when: "now" | "after"): TextTable["rows"][number] => {
    const [label, ...figures] = rows.find(({ policy }) => policy === summary[when].policy)?.cells ?? [];
    return { cells: [`${label} (${roles[when]})`, ...figures.slice(0, 2)] };
  };
  return { header: ["", ...header.slice(1, 3)], rows: [row("now"), row("after")] };
}

/** For a terminal: the answer first, and the annotations last. */
export function renderBacktestText(backtest: Backtest, options: ReportOptions): string {
  const summary = summarizeBacktest(backtest, options);
  const policies = policyTable(backtest, options);
  const compared = backtest.compared.length > 0 ? [comparedTable(backtest, options)] : [];
  const whatIfs = backtest.whatIf.map((whatIf) => {
    const { name, premise, table, conclusion } = describeWhatIf(backtest, whatIf, options);
    return [wrap(`What if ${name}: ${premise}`), ...layOut([table]), wrap(conclusion)].join("\n");
  });
  const assumptions = listAssumptions(backtest, options).map((assumption) => `- ${wrap(assumption, "  ")}`);
  const blocks = [
    summary.headline,
    ...layOut([twoRows(backtest, policies, summary)]),
    [`Basis: ${summary.basis}. ${summary.restsOn}`, summary.terms, ...summary.details]
      .map((each) => wrap(each))
      .join("\n"),
    ...layOut([policies, lateCostTable(backtest, options), ...compared]),
    ...whatIfs,
    ["Assumptions", ...assumptions].join("\n"),
    ...listSteps(backtest, options.price).flatMap(({ text, code }) => [wrap(text), code]),
  ];
  return printableLines(blocks.join("\n\n"));
}
