import { basename } from "node:path";
import { type Command, Option } from "commander";
import type { ParsedHistory } from "../../history/history.ts";
import { MAX_BYTES } from "../../history/limits.ts";
import { type HistoryOptions, OFFSET_UNITS, UNITS } from "../../history/readings.ts";
import { parseTimes } from "../../history/times.ts";
import { DAY, type Instant } from "../../series/time.ts";
import { DEFAULT_SETTINGS } from "../../target/settings.ts";
import { durationBetween } from "../../target/value-readers.ts";
import { inputName } from "../../text/input.ts";
import { readText } from "../../text/io/read-text.ts";
import { blaming, readUsage, UsageError, warn } from "./errors.ts";
import { flag } from "./flags.ts";

type HistoryFile = Pick<ParsedHistory, "series" | "perSecond"> & { name: string };

/** Adds the flags that resolve what is ambiguous in a file. The command adds `--timezone` itself. */
export function addHistoryFlags(command: Command): Command {
  const options = [
    new Option("--column <name>", "the column or series that holds the arrivals, by name or number"),
    new Option("--time-column <name>", "the column that holds the times, by name or number"),
    new Option("--unit <unit>", "what a value is").choices(UNITS),
    flag("--step <duration>", "the length of a bucket", durationBetween(1, DAY, "1m")),
    new Option("--timestamps <edge>", "the edge of its bucket that a time names").choices(["start", "end"]),
    new Option("--date-order <order>", "how to read 01/02/2026").choices(["day-first", "month-first"]),
    new Option("--decimal <mark>", "the decimal mark").choices(["point", "comma"]),
    new Option("--duplicates <rule>", "how to join rows of one bucket; sum also adds up several series").choices([
      "sum",
      "max",
      "last",
    ]),
    new Option("--bad-values <rule>", "read words and negative values as gaps").choices(["gap"]),
    new Option("--gaps <rule>", "read buckets with no value as zeros").choices(["zero"]),
    new Option("--start <time>", "the time of offset 0, where times are offsets from a start"),
    new Option("--offset-unit <unit>", "the unit of those offsets").choices(OFFSET_UNITS),
    new Option("--weigh <by>", "count a log's requests by their work").choices(["tokens"]),
  ];
  for (const option of options) command.addOption(option.helpGroup("Reading the history file:"));
  return command;
}

/** Reads `file`, or standard input for `-`, and says on stderr what it found. */
export async function loadHistory(file: string, command: Command): Promise<HistoryFile> {
  const { parseHistory } = await import("../../history/history.ts");
  const { timezone = DEFAULT_SETTINGS.timezone, ...flags } = command.opts<Partial<HistoryOptions>>();
  const name = inputName(file);
  const { series, perSecond, summary, warnings } = await blaming(name, async () =>
    parseHistory(await readText(file, MAX_BYTES), { ...flags, timezone }),
  );
  console.error(`Read ${name}: ${summary}.`);
  warnings.forEach(warn);
  return { series, perSecond, name: basename(name) };
}

/** The value of a flag such as `--from`. A time with no offset is read in `timezone`. */
export function parseTimeFlag(name: string, text: string, timezone: string): Instant {
  const usage = `--${name}`;
  const [time] = /^\d{4}/.test(text) ? readUsage(() => parseTimes([text], () => usage, { timezone })) : [];
  if (time !== undefined) return time;
  throw new UsageError(`${usage} must be a time that starts with its year, such as 2026-03-01T09:00:00Z`);
}
