import { sum } from "../series/statistics.ts";
import { InvalidInput } from "../text/input.ts";
import { MAX_ROWS, tooManyRows } from "./limits.ts";
import { parseNumbers } from "./numbers.ts";
import { chooseSeries, type HistoryOptions, type Locate, quote, type Readings } from "./readings.ts";
import { parseTimes } from "./times.ts";

/** One series of a monitoring tool's export, or one page of it. Every format that is not a table comes down to these. */
export interface Exported {
  kind: Readings["kind"];
  /** The first tells it from other series. */
  names: string[];
  /** What bears on the unit, if that is less than the names. */
  description?: string;
  times: unknown[];
  values: unknown[];
}

export function textOf(value: unknown): string {
  return typeof value === "object" ? "" : String(value ?? "");
}

/** A series of Prometheus. A label's value, such as a path, says nothing about the unit. */
export function labelled(
  { __name__ = "", ...labels }: Record<string, string>,
  times: unknown[],
  values: unknown[],
): Exported {
  const pairs = Object.entries(labels).map((pair) => pair.join("="));
  return {
    kind: "prometheus",
    names: [`${__name__}{${pairs.join(",")}}`, ...pairs],
    description: __name__,
    times,
    values,
  };
}

/** Joins the pages of each series, and reads the series that the options choose. */
export function readExports(pages: readonly Exported[], options: HistoryOptions): Readings[] {
  if (sum(pages.map(({ times }) => times.length)) > MAX_ROWS) throw tooManyRows();
  const byName = new Map<string | undefined, Exported & { number: number; pages: Exported[] }>();
  for (const page of pages) {
    const [name = ""] = page.names;
    if (page.times.length !== page.values.length) {
      throw new InvalidInput(`${quote(name)} has ${page.times.length} times and ${page.values.length} values`);
    }
    if (!byName.has(name)) byName.set(name, { ...page, number: byName.size + 1, pages: [] });
    byName.get(name)?.pages.push(page);
  }
  const chosen = chooseSeries([...byName.values()], options).filter((each) =>
    each.pages.some(({ times }) => times.length),
  );
  if (chosen.length === 0) throw new InvalidInput("the export is empty. Check the query's names and its time range");
  return chosen.map(({ kind, names, description = [...new Set(names)].join(" "), pages }) => {
    const [name = ""] = names;
    const locate: Locate = (index) => `point ${index + 1}${byName.size > 1 ? ` of ${quote(name)}` : ""}`;
    const times = pages.flatMap((page) => page.times.map(textOf));
    // An infinity is a division by zero in the query, which says nothing about demand.
    const values = pages.flatMap((page) => page.values.map((value) => textOf(value).replace(/^[+-]Inf$/, "")));
    return {
      kind,
      name,
      description,
      times: parseTimes(times, locate, options),
      values: parseNumbers(values, locate, ",", { ...options, decimal: kind === "table" ? options.decimal : "point" }),
      locate,
    };
  });
}
