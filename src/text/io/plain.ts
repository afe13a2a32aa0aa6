import { type Block, isWide, type Section, type TextTable } from "../document.ts";
import { printable } from "../printable.ts";
import { columns } from "../terminal.ts";

/** Longer lines are hard to read, however wide the terminal is. */
const MAX_WIDTH = 100;

function layOutTable(table: TextTable): string[] {
  const { header, rows } = table;
  const cells = rows.map((row) => row.cells);
  return isWide(table)
    ? columns([header.map((name) => name.toUpperCase()), ...cells])
    : columns([header, ...cells], true);
}

function layOutBlock(block: Block, wrap: (text: string, indent?: string) => string[]): string[] {
  if (typeof block === "string") return wrap(block);
  if ("heading" in block) return wrap(block.heading);
  if ("sentences" in block) return block.sentences.flatMap((sentence) => wrap(sentence));
  if ("items" in block) return block.items.flatMap((item) => wrap(item, "  "));
  if ("code" in block) return ["", ...block.code.split("\n"), ""];
  if ("figure" in block) return [];
  const notes = block.rows.flatMap(({ cells, note }) => (note ? wrap(`${cells[0]}: ${note}`, "  ") : []));
  return ["", ...layOutTable(block), ...notes, ""];
}

/** Breaks prose at spaces to fit `width` columns. With no `width`, as in a pipe, each sentence stays on one line. */
export function renderText(sections: readonly Section[], width: number | undefined = process.stdout.columns): string {
  const wrap = (text: string, indent = ""): string[] => {
    const room = width && Math.max(1, Math.min(width, MAX_WIDTH) - 2 * indent.length - 1);
    const lines = room ? (printable(text).match(new RegExp(`\\S.{0,${room}}(?= |$)|\\S+`, "g")) ?? []) : [text];
    return lines.map((line, index) => indent.repeat(index === 0 ? 1 : 2) + line);
  };
  return sections
    .flatMap(({ blocks }) => [...blocks.flatMap((block) => (block ? layOutBlock(block, wrap) : [])), ""])
    .map(printable)
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .replace(/^\n+|\n+$/g, "");
}
