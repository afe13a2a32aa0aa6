// What infra/ says of each kind, made from the registry. test/unit/controller/io/chart.test.ts writes it into the manifests.

import type { Kind } from "../src/target/kinds/kind.ts";
import { addressPart } from "../src/target/kinds/parts.ts";
import { KINDS, REGISTRY } from "../src/target/kinds/registry.ts";
import { SCALED_OBJECT } from "../src/target/kinds/scaled-object.ts";
import { STATE_ANNOTATION } from "../src/target/state.ts";

const list = (items: readonly string[]): string => `[${[...new Set(items)].join(", ")}]`;
const readGroup = ({ apiVersion }: Kind): string => apiVersion.replace(/\/.*/, "");

/** Those that the chart's `kinds` may leave out. */
export const OPTIONAL_KINDS = KINDS.filter((kind) => kind !== SCALED_OBJECT).map(({ plural }) => plural);

const writeRules = (): string[] =>
  KINDS.flatMap((kind) => [
    `- apiGroups: [${readGroup(kind)}]`,
    `  resources: [${kind.plural}]`,
    `  verbs: [${kind === SCALED_OBJECT ? "get, " : ""}list, patch]`,
  ]);

const writeResources = (): string[] => [
  `- apiGroups: ${list(KINDS.map(readGroup))}`,
  '  apiVersions: ["*"]',
  `  resources: ${list(KINDS.map(({ plural }) => plural))}`,
  "  operations: [UPDATE]",
];

function writeParts(): string[] {
  const free = new Map<string, string[]>();
  const allow = (place: string, ...keys: string[]): unknown => free.set(place, [...(free.get(place) ?? []), ...keys]);
  for (const { path } of REGISTRY.map(({ minimum }) => minimum)) {
    for (const [depth, key] of path.entries()) allow(["?spec", ...path.slice(0, depth)].join(".?"), key);
  }
  allow("?metadata", "annotations", "generation", "managedFields");
  for (const kind of REGISTRY) {
    const metadata = { resourceVersion: undefined, annotations: { [STATE_ANNOTATION]: null } };
    const state = Object.keys(addressPart(kind, { metadata }).metadata.annotations);
    const rewritten = (kind.rewrites ?? []).map(({ annotation }) => annotation);
    allow("metadata.?annotations", ...state, ...(kind.activation ? [kind.activation] : []), ...rewritten);
  }
  const parts = Array.from(free, ([place, keys]) => [
    "    {",
    `      'before': dyn(oldObject.${place}.orValue({})),`,
    `      'after': dyn(object.${place}.orValue({})),`,
    `      'free': dyn(${list(keys.map((key) => `'${key}'`))})`,
    "    },",
  ]);
  return ["- name: parts", "  expression: >-", "    [", ...parts.flat().map((line) => `  ${line}`), "    ]"];
}

/** An annotation that a webhook rewrites may change only as the webhook changes it. */
function writeRewrites(): string[] {
  return KINDS.flatMap(({ name, rewrites = [] }) =>
    [...new Set(rewrites.map(({ annotation }) => annotation))].flatMap((annotation) => {
      const [before, after] = ["oldObject", "object"].map(
        (each) => `${each}.metadata.?annotations[?'${annotation}'].orValue('')`,
      );
      const changes = rewrites
        .filter((each) => each.annotation === annotation)
        .map(({ from, to }) => `['${from}', '${to}']`);
      return [
        "- expression: >-",
        `    ${before} ==`,
        `    ${after} ||`,
        `    request.kind.kind == '${name}' &&`,
        `    [${before},`,
        `    ${after}] in`,
        `    ${list(changes)}`,
        "  reason: Forbidden",
        `  message: forewarm may change only the floor, and not ${annotation}`,
      ];
    }),
  );
}

const SECTIONS: Readonly<Record<string, () => string[]>> = {
  rules: writeRules,
  resources: writeResources,
  parts: writeParts,
  rewrites: writeRewrites,
  kinds: () => [`kinds: ${list(OPTIONAL_KINDS)}`],
};

/** Rewrites what lies between each `# generated: NAME` and its `# end`. */
export function fillSections(manifest: string): string {
  return manifest.replace(/^( *)# generated: (\w+)\n[\s\S]*?^ *# end\n/gm, (_, indent: string, name: string) => {
    const lines = SECTIONS[name]?.();
    if (!lines) throw new Error(`infra/kinds.ts has no section "${name}"`);
    return [`# generated: ${name}`, ...lines, "# end"].map((line) => `${indent}${line}\n`).join("");
  });
}
