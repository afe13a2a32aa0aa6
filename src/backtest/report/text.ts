import { printableLines } from "../../text/printable.ts";
import type { TextTable } from "../../text/table.ts";
import type { Backtest } from "../backtest.ts";
import { listSteps } from "./advice.ts";
import { listAssumptions } from "./assumptions.ts";
import type { ReportOptions } from "./month.ts";
import { summarizeBacktest } from "./summary.ts";
import { comparedTable, lateCostTable, policyTable, splitTable } from "./tables.ts";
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

/** For a terminal: the answer first, and the annotations last. */
export function renderBacktestText(backtest: Backtest, options: ReportOptions): string {
  const summary = summarizeBacktest(backtest, options);
  const dial = options.showsDial ? [lateCostTable(backtest, options)] : [];
  const compared = backtest.compared.length > 0 ? [comparedTable(backtest, options)] : [];
  const whatIfs = backtest.whatIf.map((whatIf) => {
    const { name, premise, table, conclusion } = describeWhatIf(backtest, whatIf, options);
    return [wrap(`What if ${name}: ${premise}`), ...layOut([table]), wrap(conclusion)].join("\n");
  });
  const assumptions = listAssumptions(backtest, options).map((assumption) => `- ${wrap(assumption, "  ")}`);
  const blocks = [
    summary.headline,
    ...layOut(summary.basis === "contradicted" ? [] : [splitTable(backtest, summary, options)]),
    [...summary.details, `Basis: ${summary.basis}. ${summary.restsOn}`, summary.terms]
      .map((each) => wrap(each))
      .join("\n"),
    ...layOut([policyTable(backtest, options), ...dial, ...compared]),
    ...whatIfs,
    ["Assumptions", ...assumptions].join("\n"),
    ...listSteps(backtest, options.price).flatMap(({ text, code }) => [wrap(text), code]),
  ];
  return printableLines(blocks.join("\n\n"));
}
