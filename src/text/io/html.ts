import { escapeHtml } from "../escape.ts";
import type { Table } from "../table.ts";
import { PAGE_STYLE, UPLOT_STYLE } from "./assets.ts";

export const element = (tag: string, text: string): string => `<${tag}>${escapeHtml(text)}</${tag}>`;
export const elements = (tag: string, texts: readonly string[]): string =>
  texts.map((text) => element(tag, text)).join("");

/** A dot in a policy's colour. */
export const swatch = (policy: string): string => `<i style="background:var(--${policy})"></i>`;

/** `marks` names the policies whose rows stand out, and says why. */
export function htmlTable({ header, rows }: Table, marks: Readonly<Record<string, string>> = {}): string {
  const body = rows.map(({ cells: [label = "", ...figures], policy, note }) => {
    const mark = policy && marks[policy];
    const name = [
      policy && swatch(policy),
      escapeHtml(label),
      mark && ` ${element("em", mark)}`,
      note && element("small", note),
    ];
    return `<tr${mark ? ' class="marked"' : ""}><th scope="row">${name.join("")}</th>${elements("td", figures)}</tr>`;
  });
  return `<div class="scroll" tabindex="0"><table><thead><tr>${elements("th", header)}</tr></thead>
<tbody>${body.join("\n")}</tbody></table></div>`;
}

export interface Page {
  /** These four are text: the command, whose page it is, a line under that, and a label such as "Simulation". */
  kind: string;
  name: string;
  subtitle: string;
  badge: string;
  /** These two are HTML. */
  body: string;
  scripts?: string;
}

/** One page that needs no network. */
export function renderPage({ kind, name, subtitle, badge, body, scripts = "" }: Page): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
${element("title", `forewarm ${kind}: ${name}`)}
<style>${UPLOT_STYLE}${PAGE_STYLE}</style>
</head>
<body>
<main>
<header>
<p class="masthead"><b>forewarm</b> ${escapeHtml(kind)} ${element("em", badge)}</p>
${element("h1", name)}
${element("p", subtitle)}
</header>
${body}
</main>
${scripts}
</body>
</html>
`;
}
