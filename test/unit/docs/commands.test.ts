import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createProgram } from "../../../src/program.ts";
import { MANUAL } from "../../support/manual.ts";

/** Flags of Helm, load testers, SGLang and the Redis exporter, which the manual shows without their command. */
const OF_OTHER_TOOLS = [
  ...["--no-hooks", "--out", "--csv-full-history", "--concurrency-range", "--request-rate-range"],
  ...["--save-result", "--percentile-metrics", "--metric-percentiles", "--max-concurrency"],
  ...["--enable-metrics", "--check-streams"],
];

const program = createProgram();
const listFlags = (command) => ["--help", ...command.options.flatMap(({ long, short }) => [long, short])];
const listAllFlags = (command) => [...listFlags(command), ...command.commands.flatMap(listAllFlags)];
const findCommand = (parent, word) => parent.commands.find((each) => each.name() === word);

/** The lines of a page's shell blocks, and its spans of code, each as words. */
function readSnippets(text) {
  const lines = [...text.matchAll(/```sh\n(.*?)```/gs)].flatMap(([, block]) =>
    block.replaceAll("\\\n", "").split("\n"),
  );
  const spans = [...text.replace(/```.*?```/gs, "").matchAll(/`([^`]+)`/g)].map(([, span]) => span);
  return [...lines, ...spans].map((snippet) =>
    snippet
      .split(/ [#|>] /)[0]
      .trim()
      .split(/\s+/),
  );
}

/** The commands and flags in `words` that the program lacks. A flag with no command may be any command's. */
function findUnknown(words) {
  const lacking = (known) => words.filter((word) => /^--?[a-z]/.test(word) && !known.includes(word));
  if (words[0].startsWith("--")) return lacking([...listAllFlags(program), ...OF_OTHER_TOOLS]);
  if (words[0] !== "forewarm" && !findCommand(program, words[0])) return [];

  let command = program;
  for (const word of words.slice(words[0] === "forewarm" ? 1 : 0)) {
    if (command.commands.length === 0 || !/^[a-z]/.test(word)) break;
    command = findCommand(command, word);
    if (!command) return [word];
  }
  return lacking(listFlags(command));
}

const findFaults = (text) => readSnippets(text).flatMap(findUnknown);

test.each(MANUAL)("every command and flag in %s exists", (page) => {
  expect(findFaults(readFileSync(page, "utf8"))).toEqual([]);
});

test("that check finds a wrong command or flag, in a block and in a sentence", () => {
  const block = "```sh\nforewarm backtest --all \\\n  --once\nforewarm override keep x\nkubectl get --watch\n```\n";
  const sentence = "Run `forewarm warm`, `release --dial` or `run --once`, with `--fast` or `--json`.";
  expect(findFaults(block + sentence)).toEqual(["--once", "keep", "warm", "--dial", "--fast"]);
});
