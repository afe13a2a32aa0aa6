/** A table as text, for any medium. The first cell of a row names it. */
export interface TextTable {
  header: string[];
  rows: { cells: string[]; policy?: string; note?: string; link?: { href: string; title: string } }[];
}
