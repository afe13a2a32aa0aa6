// Adds a matcher to every selector of a query. It is safe only where this grammar and the server read the text alike.
import { parser } from "@prometheus-io/lezer-promql";

type Node = ReturnType<typeof parser.parse>["topNode"];

const CLOSED_STRING = /^(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)$/s;

function findNodes(query: string, name: string): Node[] {
  const nodes: Node[] = [];
  parser.parse(query).iterate({ enter: ({ node }) => void (node.name === name && nodes.push(node)) });
  return nodes;
}

function replaceNodes(query: string, name: string, replace: (text: string, node: Node) => string): string {
  return findNodes(query, name).reduceRight(
    (text, node) => text.slice(0, node.from) + replace(text.slice(node.from, node.to), node) + text.slice(node.to),
    query,
  );
}

/** For a query that parses: why a matcher in each selector would not confine it. It completes "the query". */
export function findUnconfinable(query: string): string | undefined {
  const texts = (name: string): string[] => findNodes(query, name).map(({ from, to }) => query.slice(from, to));
  // The grammar lets a line break end a string, and a server may read on.
  if (!texts("StringLiteral").every((text) => CLOSED_STRING.test(text))) return "has a string that is not closed";
  return texts("FunctionIdentifier").includes("info") ? "calls info(), which reads series by itself" : undefined;
}

/** The query with `matcher` in each of its selectors, and those selectors. */
export function addMatcher(query: string, matcher: string): { query: string; selectors: string[] } {
  // Prometheus also ends a comment at a carriage return, and would run what this grammar skips.
  const bare = replaceNodes(query, "LineComment", () => "");
  const selectors: string[] = [];
  const rewritten = replaceNodes(bare, "VectorSelector", (text, node) => {
    const open = text.slice(0, -1).trimEnd();
    const selector = node.getChild("LabelMatchers")
      ? `${open}${/[{,]$/.test(open) ? "" : ","}${matcher}}`
      : `${text}{${matcher}}`;
    selectors.push(selector);
    return selector;
  });
  return { query: rewritten, selectors };
}
