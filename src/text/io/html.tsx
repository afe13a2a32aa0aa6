// What every page shares. JSX escapes all text, so only the project's own styles and scripts may pass through `raw`.
import { raw } from "hono/html";
import type { Child, FC } from "hono/jsx";
import { type Block, isWide, type Section, type TextTable } from "../document.ts";
import { PAGE_STYLE, UPLOT_STYLE } from "./assets.ts";

/** A dot in a policy's colour. */
export const Swatch: FC<{ policy: string }> = ({ policy }) => <i style={`background:var(--${policy})`} />;

const Table: FC<TextTable> = ({ header, rows, marks = {} }) => (
  <div class={isWide({ header, rows }) ? "wide" : "scroll"} tabindex={0}>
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
              <td data-label={header[index + 1]}>{figure}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  </div>
);

/** Sets each flag as code, which also keeps a line from breaking at its hyphens. */
const markFlags = (text: string): Child[] =>
  text.split(/(--[a-z][a-z-]*)/).map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part));

function renderBlock(block: Block): Child {
  if (typeof block === "string") return <p>{markFlags(block)}</p>;
  if ("heading" in block) return <h2>{markFlags(block.heading)}</h2>;
  if ("sentences" in block) return <p class={block.style}>{markFlags(block.sentences.join(" "))}</p>;
  if ("items" in block)
    return (
      <ul>
        {block.items.map((item) => (
          <li>{markFlags(item)}</li>
        ))}
      </ul>
    );
  if ("code" in block) return <pre>{block.code}</pre>;
  if ("figure" in block) return block.figure;
  if (!block.fold) return <Table {...block} />;
  return <details>{[<summary>{block.fold}</summary>, <Table {...block} />]}</details>;
}

const renderSection = ({ id, style, blocks }: Section): Child => (
  <section id={id} class={style}>
    {blocks.map((block) => block && renderBlock(block))}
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
export function renderPage(
  { command, name, subtitle, badge }: Heading,
  sections: readonly Section[],
  scripts?: Child,
): string {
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
          {sections.filter(({ blocks }) => blocks.some(Boolean)).map(renderSection)}
        </main>
        {scripts}
      </body>
    </html>
  );
  return `<!doctype html>\n${page}\n`;
}
