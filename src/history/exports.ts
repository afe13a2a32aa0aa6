import { sum } from "../series/statistics.ts";
import { InvalidInput } from "../text/input.ts";
import { checkLimit } from "./limits.ts";
import { parseNumbers } from "./numbers.ts";
import { type Column, chooseSeries, type HistoryOptions, type Locate, quote, type Readings } from "./readings.ts";
import { parseTimes } from "./times.ts";

/** One series of a monitoring tool's export, or one page of it. Every format but a table is read into these. */
export interface Exported {
  kind: Readings["kind"];
  /** Pages whose first name is the same belong to one series. */
  names: string[];
  /** The text that may state the unit. By default, all of the names. */
  description?: string;
  times: unknown[];
  values: unknown[];
}

export type Points = Pick<Exported, "times" | "values">;

export function toText(value: unknown): string {
  return typeof value === "object" ? "" : String(value ?? "");
}

/** A series of Prometheus. A label's value, such as a path, says nothing about the unit. */
export function fromLabels({ __name__ = "", ...labels }: Record<string, string>, points: Points): Exported {
  const pairs = Object.entries(labels).map((pair) => pair.join("="));
  return { kind: "prometheus", names: [`${__name__}{${pairs.join(",")}}`, ...pairs], description: __name__, ...points };
}

/** Joins the pages of each series, and reads the series that the options choose. */
export function readExports(pages: readonly Exported[], options: HistoryOptions): Readings[] {
  checkLimit("rows", sum(pages.map(({ times }) => times.length)));
  const byName = new Map<string, Exported & Column & { pages: Exported[] }>();
  for (const page of pages) {
    const [name = ""] = page.names;
    if (page.times.length !== page.values.length) {
      throw new InvalidInput(`${quote(name)} has ${page.times.length} times and ${page.values.length} values`);
    }
    if (!byName.has(name)) byName.set(name, { ...page, number: byName.size + 1, pages: [] });
    if (page.times.length > 0) byName.get(name)?.pages.push(page);
  }
  const chosen = chooseSeries([...byName.values()], options).filter((series) => series.pages.length > 0);
  if (chosen.length === 0) throw new InvalidInput("the export is empty. Check the query's names and its time range");
  return chosen.map(({ kind, names, description = [...new Set(names)].join(" "), pages }) => {
    const [name = ""] = names;
    const locate: Locate = (index) => `point ${index + 1}${byName.size > 1 ? ` of ${quote(name)}` : ""}`;
    const times = pages.flatMap((page) => page.times.map(toText));
    // An infinity is a division by zero in the query, which says nothing about demand.
    const values = pages.flatMap((page) => page.values.map((value) => toText(value).replace(/^[+-]Inf$/, "")));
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
