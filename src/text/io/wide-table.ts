import { elements } from "./html.ts";

/** A table with too many columns to fold on a narrow screen, so it scrolls. Each row's `name` is HTML. */
export function wideTable(header: readonly string[], rows: readonly { name: string; cells: string[] }[]): string {
  const body = rows.map(({ name, cells }) => `<tr><th scope="row">${name}</th>${elements("td", cells)}</tr>`);
  return `<div style="overflow-x:auto" tabindex="0"><table><thead><tr>${elements("th", header)}</tr></thead>
<tbody>${body.join("\n")}</tbody></table></div>`;
}
