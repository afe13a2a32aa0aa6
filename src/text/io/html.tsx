// What every page shares. JSX escapes all text, so only the project's own styles and scripts may pass through `raw`.
import { raw } from "hono/html";
import type { Child, FC } from "hono/jsx";
import type { TextTable } from "../table.ts";
import { PAGE_STYLE, UPLOT_STYLE } from "./assets.ts";

/** A dot in a policy's colour. */
export const Swatch: FC<{ policy: string }> = ({ policy }) => <i style={`background:var(--${policy})`} />;

interface TableProps extends TextTable {
  /** The policies whose rows stand out, each with the reason. */
  marks?: Readonly<Record<string, string>>;
  /** On a narrow screen, each figure of a row with over five gets its own label. */
  isWide?: boolean;
}

export const HtmlTable: FC<TableProps> = ({ header, rows, marks = {}, isWide }) => (
  <div class={isWide ? "wide" : "scroll"} tabindex={0}>
    <table>
      <thead>
        <tr>
          {header.map((name) => (
            <th>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ cells: [label, ...figures], policy = "", note, link }) => (
          <tr class={marks[policy] && "marked"}>
            <th scope="row">
              {policy && <Swatch policy={policy} />}
              {link ? <a {...link}>{label}</a> : label}
              {marks[policy] && [" ", <em>{marks[policy]}</em>]}
              {note && <small>{note}</small>}
            </th>
            {figures.map((figure, index) => (
              <td data-label={isWide ? header[index + 1] : undefined}>{figure}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);

/** Left out when there are no `items`. */
export const ListSection: FC<{ id?: string; title: string; items: readonly string[] }> = ({ id, title, items }) =>
  items.length === 0 ? null : (
    <section id={id}>
      <h2>{title}</h2>
      <ul>
        {items.map((item) => (
          <li>{item}</li>
        ))}
      </ul>
    </section>
  );

interface Heading {
  command: string;
  /** Whose page it is, and a line under that. */
  name: string;
  subtitle: string;
  /** A label such as "Simulation". */
  badge: string;
}

const NO_NETWORK = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";

/** One page that needs no network. */
export function renderPage({ command, name, subtitle, badge }: Heading, body: Child, scripts?: Child): string {
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="Content-Security-Policy" content={NO_NETWORK} />
        <title>{`forewarm ${command}: ${name}`}</title>
        <style>{raw(UPLOT_STYLE + PAGE_STYLE)}</style>
      </head>
      <body>
        <main>
          <header>
            <p class="masthead">
              <b>forewarm</b> {command} <em>{badge}</em>
            </p>
            <h1>{name}</h1>
            <p>{subtitle}</p>
          </header>
          {body}
        </main>
        {scripts}
      </body>
    </html>
  );
  return `<!doctype html>\n${page}\n`;
}
