import { InvalidInput } from "../text/input.ts";
import { type Exported, fromLabels, type Points } from "./exports.ts";
import { fromMetricData } from "./json.ts";
import { quote, type Warn } from "./readings.ts";

/** What a command prints, line by line. In the pattern, `head` begins a series, and `time` and `value` add to it. */
interface Format {
  /** Matches a line that only this format has. */
  mark: RegExp;
  line: RegExp;
  describe: (blocks: Block[], warn: Warn) => Exported[];
}

type Block = Points & { head: string };

const SELECTOR = String.raw`[\w:]*(?:\{.*\})?`;

function fromSelectors(blocks: Block[]): Exported[] {
  return blocks.map(({ head, ...points }) => {
    const pairs = Array.from(head.matchAll(/\b(\w+)="((?:[^"\\]|\\.)*)"/g), ([, label, value]) => [label, value]);
    return fromLabels({ __name__: head.split("{")[0], ...Object.fromEntries(pairs) }, points);
  });
}

const FORMATS: readonly Format[] = [
  // promtool query range
  {
    mark: /^\S+ @\[[\d.]+\]\s*$/m,
    line: new RegExp(String.raw`^(?:(?<head>${SELECTOR}) =>|(?<value>\S+) @\[(?<time>\S+)\])$`),
    describe: fromSelectors,
  },
  // promtool tsdb dump, and Prometheus's text format with times
  {
    mark: /^[\w:]*\{\w+=".*\} \S+ \d{10}/m,
    line: new RegExp(String.raw`^(?:#.*|(?<head>${SELECTOR}) (?<value>\S+) (?<time>\S+))$`),
    describe: fromSelectors,
  },
  // aws cloudwatch get-metric-data --output text. A spreadsheet saves it with its own separator, and pads the rows.
  {
    mark: /^METRICDATARESULTS[\s,;]/m,
    line: /^(?:METRICDATARESULTS(?<head>.*)|TIMESTAMPS[\s,;]+(?<time>[^\t,;]+)[,;]*|VALUES[\s,;]+(?<value>[^\t,;]+)[,;]*|MESSAGES.*)$/,
    describe: (blocks, warn) => {
      const pages = blocks.map(({ head, times, values }) => {
        const [Id = "", ...words] = head.split(/[\s,;]+/).filter(Boolean);
        const StatusCode = words.length > 1 ? (words.pop() ?? "") : "";
        return { Id, Label: words.join(" "), StatusCode, Timestamps: times, Values: values };
      });
      return fromMetricData(pages, warn);
    },
  },
];

/** Enough characters to hold the line that marks a format. */
const SAMPLE_LENGTH = 5000;

/** Undefined unless `text` is in one of the formats. Lines above the first series, such as the command, are skipped. */
export function parseLines(text: string, warn: Warn): Exported[] | undefined {
  const format = FORMATS.find(({ mark }) => mark.test(text.slice(0, SAMPLE_LENGTH)));
  if (!format) return undefined;
  const blocks: Block[] = [];
  let last: Block | undefined;
  text.split("\n").forEach((raw, index) => {
    const line = raw.trim();
    const match = format.line.exec(line);
    if (line === "" || (!match && !last)) return;
    if (!match) throw new InvalidInput(`line ${index + 1}: ${quote(line)} is not in the format of the lines above it`);
    const { head, time, value } = match.groups ?? {};
    if ((head ?? time ?? value) === undefined) return;
    const continues = head === undefined || (time !== undefined && head === last?.head);
    if (!last || !continues) {
      last = { head: head ?? "", times: [], values: [] };
      blocks.push(last);
    }
    if (time !== undefined) last.times.push(time);
    if (value !== undefined) last.values.push(value);
  });
  return format.describe(blocks, warn);
}
