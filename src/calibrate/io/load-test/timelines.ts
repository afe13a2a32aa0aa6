// Reads k6 and Locust, which record a test second by second. The steps have to be found in that timeline.
import * as z from "zod";
import { parseStored } from "../../../platform/stored.ts";
import { formatDuration } from "../../../series/duration.ts";
import { DAY, fromIsoTime, type Instant, type Seconds } from "../../../series/time.ts";
import { InvalidInput } from "../../../text/input.ts";
import type { LoadTest } from "../../load-test/step.ts";
import { findSteps } from "../../load-test/steps.ts";
import { Timeline } from "../../load-test/timeline.ts";
import { eachLine, eachRow, type Text } from "./stream.ts";

/** Bounds memory, since each second of a test takes a few hundred bytes. */
const LONGEST_TEST: Seconds = DAY;
const MAX_SCENARIOS = 1000;

function checkSpan({ first, last }: Timeline): void {
  if (last - first <= LONGEST_TEST) return;
  throw new InvalidInput(`the test spans more than ${formatDuration(LONGEST_TEST)}. Give each run as its own file`);
}

const K6_METRICS = ["http_req_duration", "dropped_iterations", "vus", "vus_max", "output_tokens"];
const K6_LINE = new RegExp(`"metric": ?"(${K6_METRICS.join("|")})"`);

interface K6Point {
  metric: string;
  time: Instant;
  value: number;
  tag: (name: string) => string;
}

class K6Run {
  readonly #timeline = new Timeline();
  readonly #scenarios = new Map<string, Instant>();
  readonly #most: Record<string, number> = {};
  readonly #answers = { count: 0, tokens: 0 };

  add({ metric, time, value, tag }: K6Point): void {
    if (/^::(setup|teardown)/.test(tag("group"))) return;
    const timeline = this.#timeline;
    this.#most[metric] = Math.max(this.#most[metric] ?? 0, value);
    if (metric === "vus") timeline.at(time).clients = value;
    if (metric === "dropped_iterations") timeline.at(time).lost += value;
    if (metric === "http_req_duration") this.#addRequest(time - value / 1000, value / 1000, tag);
    if (metric === "output_tokens") {
      this.#answers.count++;
      this.#answers.tokens += value;
    }
    checkSpan(timeline);
  }

  #addRequest(began: Instant, latency: Seconds, tag: K6Point["tag"]): void {
    const [expected, status, scenario] = [tag("expected_response"), tag("status"), tag("scenario")];
    // A spreadsheet saves "true" in capitals.
    const succeeded = expected ? expected.toLowerCase() === "true" : /^([23]|$)/.test(status);
    if (succeeded) this.#timeline.addSuccess(began, latency);
    else this.#timeline.at(began).lost++;
    this.#scenarios.set(scenario, Math.min(began, this.#scenarios.get(scenario) ?? began));
    if (this.#scenarios.size > MAX_SCENARIOS) throw new InvalidInput(`more than ${MAX_SCENARIOS} scenarios`);
  }

  result(): LoadTest {
    if (this.#scenarios.size === 0) throw new InvalidInput("it holds no http_req_duration, so k6 made no HTTP request");
    const { vus = 0, vus_max = Number.NaN, dropped_iterations = 0 } = this.#most;
    // At an arrival rate, k6 drops iterations as soon as it has no VU to spare.
    const closed = vus >= 0.9 * vus_max && dropped_iterations === 0;
    const several = this.#scenarios.size > 1;
    const parts = [...this.#scenarios].map(([name, from]) => ({ from, warms: several && /warm/i.test(name) }));
    const { steps, warmUp } = findSteps(this.#timeline, { closed, parts });
    // k6 does not see the first token, so a token time includes its share of that wait.
    const tokens = this.#answers.tokens / this.#answers.count;
    for (const step of steps) step.tokenTime = tokens && step.latency ? step.latency / tokens : undefined;
    return { steps, warmUp, warnings: [] };
  }
}

const k6LineSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("Metric") }),
  z.object({
    type: z.literal("Point"),
    metric: z.string(),
    data: z.object({
      time: z.string(),
      value: z.number().nonnegative(),
      tags: z.record(z.string(), z.unknown()).nullish(),
    }),
  }),
]);

export async function readK6Json(text: Text): Promise<LoadTest> {
  const run = new K6Run();
  await eachLine(text, (line, ended) => {
    // Nine lines in ten are of other metrics, and parsing them would take most of the time.
    if (!K6_LINE.test(line)) return;
    const parsed = parseStored(k6LineSchema, line);
    if (!parsed && ended) throw new InvalidInput("it is not a point as k6 writes them");
    if (parsed?.type !== "Point") return;
    const { time, value, tags } = parsed.data;
    run.add({ metric: parsed.metric, time: readTime(time), value, tag: (name) => String(tags?.[name] ?? "") });
  });
  return run.result();
}

/** k6's `timeFormat` is whole seconds by default, and may be a finer unit or RFC 3339. */
function readTime(text: string): Instant {
  const written = text.includes(":") ? fromIsoTime(text) : Number.NaN;
  if (Number.isFinite(written)) return written;
  if (!/^\d{10,19}(\.\d+)?$/.test(text)) throw new InvalidInput("its time cannot be read");
  // The middle of a whole second is the best guess.
  return text.length === 10 ? Number(text) + 0.5 : Number(text) / 10 ** (text.replace(/\..*/, "").length - 10);
}

export async function readK6Csv(text: Text): Promise<LoadTest> {
  const run = new K6Run();
  await eachRow(text, (row) => {
    const metric = row.text("metric_name");
    if (!K6_METRICS.includes(metric)) return;
    run.add({ metric, time: readTime(row.text("timestamp")), value: row.number("metric_value"), tag: row.text });
  });
  return run.result();
}

const LOCUST_CUMULATIVE =
  "Locust's percentiles run from the start of the test, so there is no p95 for a step. Run it with --csv-full-history.";

/** Locust's workers report every 3 s, so the totals of a distributed run can stand still for this long. */
const LONGEST_REPORT: Seconds = 4;

/** Locust's own rates trail by ten seconds, so its totals are differenced. */
export async function readLocust(text: Text): Promise<LoadTest> {
  const timeline = new Timeline();
  const zero = { requests: 0, failures: 0, time: 0 };
  let before = { ...zero, at: 0 };
  let fullHistory = false;
  await eachRow(text, (row) => {
    fullHistory ||= row.text("Name") !== "Aggregated";
    if (row.text("Name") !== "Aggregated") return;
    const at = Math.floor(readTime(row.text("Timestamp")));
    const [requests, failures] = [row.number("Total Request Count"), row.number("Total Failure Count")];
    const inSeconds = (column: string): Seconds | undefined => (row.optional(column) ?? 0) / 1000 || undefined;
    const time = requests * (inSeconds("Total Average Response Time") ?? 0);
    Object.assign(timeline.at(at), { clients: row.number("User Count"), p95: inSeconds("95%") });
    checkSpan(timeline);
    // The minimum counts failures too, and a refusal is quick.
    if (failures === 0) timeline.fastest = inSeconds("Total Min Response Time") ?? timeline.fastest;
    // As after --reset-stats.
    if (requests < before.requests) before = { ...before, ...zero };
    const [ended, lost] = [requests - before.requests, failures - before.failures];
    if (ended === 0) return;
    const span = Math.ceil(Math.max(1, Math.min(LONGEST_REPORT, at - before.at, at - timeline.first)));
    for (let ago = 0; ago < span; ago++) {
      const totals = timeline.at(at - ago);
      totals.lost += lost / span;
      totals.succeeded += (ended - lost) / span;
      totals.completed += (ended - lost) / span;
      totals.latency += ((time - before.time) * (1 - lost / ended)) / span;
    }
    before = { requests, failures, time, at };
  });
  if (timeline.first > timeline.last) throw new InvalidInput('it has no row whose Name is "Aggregated"');
  const { steps, warmUp } = findSteps(timeline, { closed: true, parts: [] });
  if (fullHistory) return { steps, warmUp, warnings: [] };
  return { steps: steps.map((step) => ({ ...step, p95: undefined })), warmUp, warnings: [LOCUST_CUMULATIVE] };
}
