import { printableLines } from "../../text/printable.ts";
import type { Table } from "../../text/table.ts";
import type { Backtest } from "../backtest.ts";
import { stepsOf } from "./advice.ts";
import { assumptionsOf } from "./assumptions.ts";
import { type ReportOptions, rolesOf } from "./month.ts";
import { type Summary, summaryOf } from "./summary.ts";
import { comparedTable, dialTable, policyTable } from "./tables.ts";
import { rehearsalText } from "./what-if.ts";

/** Lines of up to 100 columns, broken at spaces. */
const LINE = /\S.{0,97}(?= |$)|\S+/g;

const wrap = (text: string, indent = ""): string => text.match(LINE)?.join(`\n${indent}`) ?? "";

/** Tables one under another, with the same columns, and each with its notes. */
function layOut(tables: readonly Table[]): string[] {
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
function twoRows(backtest: Backtest, { header, rows }: Table, summary: Summary): Table {
  const roles = rolesOf(backtest, summary);
  const row = (when: "now" | "after"): Table["rows"][number] => {
    const [label, ...figures] = rows.find(({ policy }) => policy === summary[when].policy)?.cells ?? [];
    return { cells: [`${label} (${roles[when]})`, ...figures.slice(0, 2)] };
  };
  return { header: ["", ...header.slice(1, 3)], rows: [row("now"), row("after")] };
}

/** For a terminal: the answer first, and the annotations last. */
export function renderBacktestText(backtest: Backtest, options: ReportOptions): string {
  const summary = summaryOf(backtest, options);
  const policies = policyTable(backtest, options);
  const compared = backtest.compared.length > 0 ? [comparedTable(backtest, options)] : [];
  const rehearsals = backtest.whatIf.map((rehearsal) => {
    const { name, premise, table, conclusion } = rehearsalText(backtest, rehearsal, options);
    return [wrap(`What if ${name}: ${premise}`), ...layOut([table]), wrap(conclusion)].join("\n");
  });
  const assumptions = assumptionsOf(backtest, options).map((assumption) => `- ${wrap(assumption, "  ")}`);
  const blocks = [
    summary.headline,
    ...layOut([twoRows(backtest, policies, summary)]),
    [`Basis: ${summary.basis}. ${summary.restsOn}`, summary.terms, ...summary.details]
      .map((each) => wrap(each))
      .join("\n"),
    ...layOut([policies, dialTable(backtest, options), ...compared]),
    ...rehearsals,
    ["Assumptions", ...assumptions].join("\n"),
    ...stepsOf(backtest, options.price).flatMap(({ text, code }) => [wrap(text), code]),
  ];
  return printableLines(blocks.join("\n\n"));
}
