import { expect, test } from "vitest";
import { parseManifests } from "../../../src/target/io/manifests.ts";
import { InvalidInput } from "../../../src/text/input.ts";

const kinds = (text) => parseManifests(text).map(({ kind }) => kind);

test.each([
  ["many documents", "kind: A\n---\nkind: B\n"],
  ["Helm's output", "NAME: app\nMANIFEST:\n---\n# Source: empty.yaml\n---\nkind: A\n---\r\nkind: B\r\n---\n"],
  [
    "Helm's dry run",
    'Release "a" has been upgraded.\nNAME: a\nMANIFEST:\r\n---\nkind: A\n---\nkind: B\n\nNOTES:\r\nRun:\n  a: b\n c',
  ],
  ["lines that end in a carriage return", "# Two\rkind: A\r---\rkind: B\r"],
  ["a List", "kind: List\nitems:\n- kind: A\n- kind: List\n  items: [{kind: B}]"],
  ["JSON", '{\n\t"kind": "List",\n\t"items": [{"kind": "A"}, {"kind": "B"}]\n}'],
  ["a JSON array", '[{"kind": "A"}, {"kind": "B"}]'],
  ["merge keys", "- &a {kind: A}\n- {<<: *a, kind: B}"],
])("the objects are found in %s", (_, text) => {
  expect(kinds(text)).toEqual(["A", "B"]);
});

test("a null is an absent field", () => {
  expect(parseManifests("kind: A\nspec:\n  env:\n  replicas: 0")).toStrictEqual([{ kind: "A", spec: { replicas: 0 } }]);
});

const doubling = Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}]`).join("\n");

test.each([
  ["bad YAML", "kind: A\n---\nkind: B\n  spec: [", /line 3: not valid YAML/],
  ["a template", "{{- if .Values.on }}\nkind: A\n{{- end }}", /Render it first/],
  ["deep nesting", `kind: A\n---\n${"[".repeat(5000)}${"]".repeat(5000)}`, /line 3: .*limit of 100 levels/],
  ["aliases that multiply", `a0: &a0 x\n${doubling}`, /the limit is 1000/],
  ["a list that holds itself", "&a [*a]", /bad aliases/],
])("%s is refused", (_, text, message) => {
  expect(() => parseManifests(text)).toThrow(InvalidInput);
  expect(() => parseManifests(text)).toThrow(message);
});
