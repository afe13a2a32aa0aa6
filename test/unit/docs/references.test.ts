import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REASONS } from "../../../src/floor/decision.ts";
import { ANNOTATIONS, PREFIX, readAnnotations, withAnnotations } from "../../../src/target/annotations.ts";
import { readDemand } from "../../../src/target/metrics/read-demand.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { stateSchema } from "../../../src/target/target.ts";
import { MANUAL } from "../../support/manual.ts";

const read = (path) => readFileSync(path, "utf8");
const PAGES = [...MANUAL, "CONTRIBUTING.md", "CHANGELOG.md"];

/** The rows of the table whose header begins with `first`, as cells without their backticks. */
function readTable(page, first) {
  const table = read(page)
    .split("\n\n")
    .find((block) => block.startsWith(`| ${first} `));
  return table
    .trim()
    .split("\n")
    .slice(2)
    .map((row) =>
      row
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim().replaceAll("`", "")),
    );
}

test("the annotation reference has every annotation, with a valid example", () => {
  const rows = readTable("docs/configure.md", "Name");
  expect(rows.map(([name]) => name).sort()).toEqual([...Object.keys(ANNOTATIONS), "demand"].sort());

  const examples = Object.fromEntries(rows.map(([name, example]) => [PREFIX + name, example]));
  expect(Object.keys(readAnnotations(examples))).toEqual(Object.keys(ANNOTATIONS));
  expect(readDemand(examples[`${PREFIX}demand`]).kind).toBe("sqs");
});

test("writing out the documented defaults changes no setting, and each setting's default is documented", () => {
  const rows = readTable("docs/configure.md", "Name");
  const settingsFrom = (pairs) =>
    withAnnotations(readAnnotations(Object.fromEntries(pairs.map(([name, value]) => [PREFIX + name, value]))));
  const defaults = rows.filter(([, , text]) => /^(\d|UTC)/.test(text)).map(([name, , text]) => [name, text]);
  expect(settingsFrom(defaults)).toEqual(DEFAULT_SETTINGS);

  // An example overwrites its setting, and only a documented default puts it back. Two defaults are given in words.
  const examples = rows.filter(([name]) => name !== "base-replicas" && name !== "holidays");
  const definedDefaults = JSON.parse(JSON.stringify(DEFAULT_SETTINGS));
  expect(settingsFrom(examples)).not.toMatchObject(definedDefaults);
  expect(settingsFrom([...examples, ...defaults])).toMatchObject(definedDefaults);
});

test("the manual has every reason, and a state annotation that opens", () => {
  expect(
    readTable("docs/how-it-works.md", "Reason")
      .map(([reason]) => reason)
      .sort(),
  ).toEqual(REASONS.toSorted());
  const state = JSON.parse(/```json\n(.*)\n```/.exec(read("docs/how-it-works.md"))[1]);
  expect(stateSchema.parse(state)).toEqual(state);
});

const countWords = (pages) => pages.map(read).join("\n").match(/\S+/g).length;

test("the manual has at most 16 pages and 22,000 words", () => {
  expect(MANUAL.length).toBeLessThanOrEqual(16);
  expect(countWords(MANUAL)).toBeLessThanOrEqual(22_000);
});

test("the README and the tutorial lead to active in under 1,500 words", () => {
  expect(countWords(["README.md", "docs/tutorial.md"])).toBeLessThan(1500);
});

test.each(PAGES)("every link in %s leads to a file, and to a heading in it", (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)];
  const broken = links.filter(([, file, anchor]) => {
    const path = file ? join(dirname(page), file) : page;
    if (!existsSync(path) || !anchor) return !existsSync(path);
    const headings = read(path)
      .match(/^#+ .*/gm)
      .map((line) =>
        line
          .replace(/^#+ |[^\w -]/g, "")
          .toLowerCase()
          .replaceAll(" ", "-"),
      );
    return !headings.includes(anchor);
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the architecture names only files and folders that exist", () => {
  const paths = [...read("docs/architecture.md").matchAll(/`([a-z][\w./-]*\/(?:[\w.-]+\.(?:ts|yaml))?)`/g)];
  expect(paths.length).toBeGreaterThan(20);
  expect(paths.map(([, path]) => path).filter((path) => !existsSync(path) && !existsSync(`src/${path}`))).toEqual([]);
});

test("the README leads to every page", () => {
  expect(PAGES.slice(1).filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});
