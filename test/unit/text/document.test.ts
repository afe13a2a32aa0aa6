import { expect, test } from "vitest";
import { listSection } from "../../../src/text/document.ts";
import { renderPage } from "../../../src/text/io/html.tsx";
import { renderText } from "../../../src/text/io/plain.ts";

const table = { header: ["Policy", "Late"], rows: [{ cells: ["KEDA", "9%"], note: "a\nb\u001b" }] };
const sections = [
  { blocks: [{ heading: "Verdict" }, "Give --price for dollars.", table, { figure: "a chart" }] },
  listSection("Empty", []),
  listSection("Notes", ["one two three four five"]),
];

test("in a pipe, each sentence stays on one line, and there is no figure or empty list", () => {
  expect(renderText(sections, 0)).toBe(
    "Verdict\nGive --price for dollars.\n\nPolicy  Late\nKEDA      9%\n  KEDA: a?b?\n\nNotes\n  one two three four five",
  );
});

test("in a terminal, prose breaks at spaces to fit its width", () => {
  expect(renderText(sections, 20)).toMatch(/Give --price for\ndollars.*\n {2}one two three\n {4}four five$/s);
});

test("a page has the figure, sets a flag as code, and has no empty section", () => {
  const page = renderPage({ command: "", name: "", subtitle: "", badge: "" }, sections);
  expect(page).toMatch(/<p>Give <code>--price<\/code> for dollars.*a chart/s);
  expect(page.match(/<section/g)).toHaveLength(2);
});
