// A report is written once, as sections of blocks. io/plain.ts prints it, and io/html.tsx makes a page of it.
import type { Child } from "hono/jsx";

/** The first cell of a row names it. */
export interface TextTable {
  header: string[];
  rows: { cells: string[]; policy?: string; note?: string; link?: { href: string; title: string } }[];
  /** On a page, the rows of these policies stand out, each with its label. */
  marks?: Readonly<Record<string, string>>;
  /** On a page, the table is folded away under this title. */
  fold?: string;
}

/** A paragraph on a page, and a line for each sentence in a terminal. `style` is a class of page/style.css. */
interface Paragraph {
  sentences: readonly string[];
  style?: string;
}

export type Block =
  | string
  | Paragraph
  | TextTable
  | { heading: string }
  | { items: readonly string[] }
  | { code: string }
  /** Only a page shows it. */
  | { figure: Child };

export interface Section {
  id?: string;
  style?: string;
  /** A block that is `false` is left out, and so is a section that has no others. */
  blocks: readonly (Block | false)[];
}

/** A list under a heading. It is left out when there are no `items`. */
export const listSection = (heading: string, items: readonly string[]): Section => ({
  blocks: items.length > 0 ? [{ heading }, { items }] : [],
});

/** A table with a row for each target has more columns than a phone can show side by side. */
export const isWide = ({ header }: TextTable): boolean => header.length > 7;
