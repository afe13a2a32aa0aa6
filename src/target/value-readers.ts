import { formatDuration, parseDuration } from "../series/duration.ts";
import type { Seconds } from "../series/time.ts";

/** How to read one annotation, or the flag of the same name. */
export interface ValueReader<T> {
  /** Undefined when the text is not valid. */
  read: (text: string) => T | undefined;
  /** Completes "it must be ...". */
  expects: string;
  example: string;
}

export function numberBetween(least: number, most: number, example: string): ValueReader<number> {
  return {
    read: (text) => {
      const value = /^-?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
      return value >= least && value <= most ? value : undefined;
    },
    expects: `a number from ${least} to ${most}`,
    example,
  };
}

export function wholeNumberBetween(least: number, most: number, example: string): ValueReader<number> {
  const { read } = numberBetween(least, most, example);
  return {
    read: (text) => (Number.isInteger(read(text)) ? Number(text) : undefined),
    expects: `a whole number from ${least} to ${most}`,
    example,
  };
}

export function durationBetween(least: Seconds, most: Seconds, example: string): ValueReader<Seconds> {
  return {
    read: (text) => {
      const value = parseDuration(text) ?? Number.NaN;
      return value >= least && value <= most ? value : undefined;
    },
    expects: `a duration with a unit, from ${formatDuration(least)} to ${formatDuration(most)}`,
    example,
  };
}

/** For a library that refuses bad input by throwing. */
export function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function oneOf<const T extends string>(choices: readonly T[], example: T): ValueReader<T> {
  const quoted = choices.map((choice) => `"${choice}"`);
  return {
    read: (text) => choices.find((choice) => choice === text),
    expects: [quoted.slice(0, -1).join(", "), quoted.at(-1)].filter(Boolean).join(" or "),
    example,
  };
}

type Read<T> = ValueReader<T>["read"];

/** Reads `a=1,b=2`. Undefined if any name or value is not valid. */
export function readPairs<T>(text: string, isName: Read<unknown>, read: Read<T>): [string, T][] | undefined {
  const pairs: [string, T][] = [];
  for (const pair of text.split(",").filter((each) => each.trim() !== "")) {
    const [name = "", given = "", ...rest] = pair.split("=").map((part) => part.trim());
    const value = read(given);
    if (!isName(name) || value === undefined || rest.length > 0) return undefined;
    pairs.push([name, value]);
  }
  return pairs;
}

/** Reads pairs in which no name may come twice. */
export function mapOf<T>(isName: Read<unknown>, read: Read<T>): Read<Map<string, T>> {
  return (text) => {
    const pairs = readPairs(text, isName, read);
    const map = new Map(pairs);
    return map.size === pairs?.length ? map : undefined;
  };
}

/** Reads a boolean as KEDA does, with Go's `strconv.ParseBool`. Undefined when Go would refuse it. */
export function parseGoBoolean(text: string): boolean | undefined {
  if (["1", "t", "T", "true", "TRUE", "True"].includes(text)) return true;
  if (["0", "f", "F", "false", "FALSE", "False"].includes(text)) return false;
  return undefined;
}
