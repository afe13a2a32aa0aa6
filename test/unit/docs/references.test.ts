import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Help } from "commander";
import { expect, test } from "vitest";
import { REASONS } from "../../../src/floor/decision.ts";
import { createProgram } from "../../../src/program.ts";
import { ANNOTATIONS, PREFIX, readAnnotations, withAnnotations } from "../../../src/target/annotations.ts";
import { readDemand } from "../../../src/target/metrics/read-demand.ts";
import { DEFAULT_SETTINGS } from "../../../src/target/settings.ts";
import { stateSchema } from "../../../src/target/target.ts";

const read = (path) => readFileSync(path, "utf8");
const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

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
  const rows = readTable("docs/annotations.md", "Name");
  expect(rows.map(([name]) => name).sort()).toEqual([...Object.keys(ANNOTATIONS), "demand"].sort());

  const examples = Object.fromEntries(rows.map(([name, example]) => [PREFIX + name, example]));
  expect(Object.keys(readAnnotations(examples))).toEqual(Object.keys(ANNOTATIONS));
  expect(readDemand(examples[`${PREFIX}demand`]).kind).toBe("sqs");
});

test("writing out the documented defaults changes no setting, and each setting's default is documented", () => {
  const rows = readTable("docs/annotations.md", "Name");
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

test("the page on floors has every reason, and a state annotation that opens", () => {
  expect(
    readTable("docs/floors.md", "Reason")
      .map(([reason]) => reason)
      .sort(),
  ).toEqual(REASONS.toSorted());
  const state = JSON.parse(/```json\n(.*)\n```/.exec(read("docs/floors.md"))[1]);
  expect(stateSchema.parse(state)).toEqual(state);
});

const leavesOf = (command) => (command.commands.length > 0 ? command.commands.flatMap(leavesOf) : [command]);
const nameOf = (command) => (command.parent.parent ? `${command.parent.name()} ${command.name()}` : command.name());
const cell = (text) => text.replaceAll("|", "\\|");
const rowOf = (option) => `| \`${cell(option.flags)}\` | ${cell(new Help().optionDescription(option))} |`;
const tableFrom = (rows) => (rows.length > 0 ? ["| Flag | Meaning |", "| --- | --- |", ...rows].join("\n") : "");

/** What `addHelpText` puts after the flags. */
function afterword(command) {
  let text = "";
  command.configureOutput({ writeOut: (chunk) => (text += chunk) }).outputHelp();
  const [before, rest] = text.slice(command.helpInformation().length).split("Examples:\n");
  const [examples, ...after] = rest.trimEnd().split("\n\n");
  return [before.trim(), `\`\`\`sh\n${examples.replace(/^ {2}/gm, "")}\n\`\`\``, ...after];
}

test("the command reference is the commands' own help", async () => {
  const commands = leavesOf(createProgram());
  const takers = (row) => commands.filter(({ options }) => options.map(rowOf).includes(row)).map(nameOf);
  const rows = [...new Set(commands.flatMap(({ options }) => options.map(rowOf)))];
  const groups = [...new Set(rows.filter((row) => takers(row).length > 1).map((row) => takers(row).join(", ")))];

  const blocks = [
    "# Commands",
    "In a checkout, run `node dist/forewarm.js` after `npm ci`. Results go to standard output, and progress and warnings to standard\nerror. The exit code is 0 for success, 1 for a failure or a finding of severity error, and 2 for bad usage or input.\nFlags that [several commands share](#shared-flags) are listed once, at the end.",
    ...commands.flatMap((command) => [
      `## ${nameOf(command)}`,
      `\`forewarm ${nameOf(command)} ${command.usage()}\`: ${command.description()}.`,
      tableFrom(command.options.map(rowOf).filter((row) => takers(row).length === 1)),
      ...afterword(command),
    ]),
    "## Shared flags",
    ...groups.flatMap((group) => [`### ${group}`, tableFrom(rows.filter((row) => takers(row).join(", ") === group))]),
  ];
  await expect(`${[...new Set(blocks)].filter(Boolean).join("\n\n")}\n`).toMatchFileSnapshot(
    "../../../docs/commands.md",
  );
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
