import { Composer, type CST, isMap, isNode, isScalar, isSeq, Lexer, LineCounter, Parser, parseDocument } from "yaml";
import * as z from "zod";
import { InvalidInput, MEGABYTE } from "../../text/input.ts";
import { readText } from "../../text/io/read-text.ts";

/** A large chart with its CRDs renders to a few megabytes. */
const MAX_MANIFEST_BYTES = 16 * MEGABYTE;
/** About 4 MB of manifests in one document, such as a `List`. Each token takes memory until its document ends. */
const MAX_TOKENS = 1_000_000;
/** A CRD's schema, the deepest thing in a cluster, nests about 30 levels. */
const MAX_NESTING = 100;
/** Far above hand-written anchors, and far below a document that expands to fill memory. */
const MAX_ALIASES = 1000;

/** Kubernetes reads YAML 1.1 merge keys, and lets the last of two equal keys win. */
const YAML = { merge: true, uniqueKeys: false, logLevel: "error" } as const;

const manifestSchema = z.looseObject({ kind: z.string(), apiVersion: z.string().optional() });
const listSchema = z.object({ kind: z.string().endsWith("List"), items: z.array(z.unknown()) });

/** A Kubernetes object of any kind, to be parsed further by whoever knows that kind. */
export type Manifest = z.infer<typeof manifestSchema>;

type Path = readonly (string | number)[];

export interface Located {
  manifest: Manifest;
  /** The chart's file that Helm rendered it from. */
  template: string | undefined;
  /** The line of a field or, if that is absent, of the nearest one that would hold it. */
  lineOf(path: Path): number;
}

/** The objects in `file`, or in standard input for `-`. Throws `InvalidInput`, whose message omits the file's name. */
export async function readLocated(file: string): Promise<Located[]> {
  return locateManifests(await readText(file, MAX_MANIFEST_BYTES));
}

export async function readManifests(file: string): Promise<Manifest[]> {
  return parseManifests(await readText(file, MAX_MANIFEST_BYTES));
}

/** The objects in YAML or JSON, with each `List` opened. A document with no `kind`, as Helm leaves, is skipped. */
export function parseManifests(text: string): Manifest[] {
  return locateManifests(text).map(({ manifest }) => manifest);
}

function locateManifests(output: string): Located[] {
  // YAML takes a lone carriage return for a line break, and the library does not.
  const text = withoutHelmsWords(output.replace(/\r(?!\n)/g, "\n"));
  const lines = new LineCounter();
  return Array.from(new Composer(YAML).compose(tokensOf(text, lines)), (document) => {
    const [[error], [start, , end]] = [document.errors, document.range];
    if (error) {
      const isTemplate = /\{\{-? *(\.|include|if|range|toYaml)/.test(text.slice(start, end));
      const cause = isTemplate
        ? "a chart's template. Render it first, with helm template"
        : `not valid YAML: ${error.message}`;
      throw refusal(lines, error.pos[0], cause);
    }
    let found: Found[];
    try {
      found = objectsIn(document.toJS({ maxAliasCount: MAX_ALIASES, reviver: withoutNull }), []);
    } catch (cause) {
      throw refusal(lines, start, `bad aliases (the limit is ${MAX_ALIASES}): ${(cause as Error).message}`);
    }
    return locate(found, text, lines, start, end);
  }).flat();
}

/** Only a finding needs a line, so a document's tree is parsed again on demand and not kept in memory. */
function locate(found: Found[], text: string, lines: LineCounter, start: number, end: number): Located[] {
  const from = start - lines.linePos(start).col + 1;
  const source = text.slice(from, end);
  const template = /^# Source: (\S+)/m.exec(source)?.[1];
  let root: unknown;
  return found.map(({ manifest, prefix }) => ({
    manifest,
    template,
    lineOf(path): number {
      root ??= parseDocument(source, YAML).contents;
      return lines.linePos(from + findOffset(root, [...prefix, ...path])).line;
    },
  }));
}

function findOffset(root: unknown, path: Path): number {
  let [node, label] = [root, root];
  for (const step of path) {
    const pair = isMap(node) ? node.items.findLast(({ key }) => isScalar(key) && key.value === step) : undefined;
    const item = isSeq(node) ? node.items[Number(step)] : undefined;
    if (!pair && !item) break;
    [node, label] = pair ? [pair.value, pair.key] : [item, item];
  }
  return (isNode(label) && label.range?.[0]) || 0;
}

/** `helm install --dry-run` and `helm get all` put a status before the manifests, and the chart's notes after them. */
function withoutHelmsWords(text: string): string {
  const start = text.search(/^MANIFEST:\r?$/m);
  const header = text.slice(0, Math.max(0, start)).replace(/[^\n]+/g, "");
  const [manifests = ""] = text.slice(Math.max(0, start)).split(/^NOTES:\r?$/m, 1);
  return header + manifests;
}

/** Kubernetes takes a null for an absent field, and Helm renders many, as in `env:` with nothing under it. */
function withoutNull(_key: unknown, value: unknown): unknown {
  return value ?? undefined;
}

function refusal(lines: LineCounter, offset: number, cause: string): InvalidInput {
  return new InvalidInput(`line ${lines.linePos(offset).line}: ${cause}`);
}

/** As `Parser.parse`, but it stops as soon as a limit is passed, before the document is held in memory. */
function* tokensOf(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    count++;
    for (const token of parser.next(lexeme)) {
      if (token.type === "document") count = 0;
      yield token;
    }
    if (parser.stack.length > MAX_NESTING) {
      throw refusal(lines, parser.offset, `the document nests deeper than the limit of ${MAX_NESTING} levels`);
    }
    if (count > MAX_TOKENS) {
      throw refusal(lines, parser.offset, `the document is longer than the limit of ${MAX_TOKENS} tokens. Split it`);
    }
  }
  yield* parser.end();
}

interface Found {
  manifest: Manifest;
  /** Where it is in its document. */
  prefix: Path;
}

function objectsIn(value: unknown, prefix: Path): Found[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => objectsIn(item, [...prefix, index]));
  const list = listSchema.safeParse(value);
  if (list.success) return objectsIn(list.data.items, [...prefix, "items"]);
  const object = manifestSchema.safeParse(value);
  return object.success ? [{ manifest: object.data, prefix }] : [];
}
