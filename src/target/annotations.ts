import { Temporal } from "temporal-polyfill";
import { DAY, HOUR, MINUTE } from "../series/time.ts";
import {
  type ColdStartRange,
  DEFAULT_SETTINGS,
  LEAD_QUANTILE,
  MAX_COLD_START,
  ROUTERS,
  type Settings,
} from "./settings.ts";
import { splitId } from "./target-id.ts";
import { SIGNALS, type Signal } from "./triggers/trigger.ts";
import {
  durationBetween,
  mapOf,
  numberBetween,
  oneOf,
  unlessRefused,
  type ValueReader,
  wholeNumberBetween,
} from "./value-readers.ts";

export const PREFIX = "forewarm.dev/";

/** Above any real fleet, and low enough to catch a typo. */
export const MAX_REPLICAS = 100_000;
const MAX_HOLIDAYS = 1000;
/** Room for all the holidays, which is the longest value. */
const MAX_VALUE_LENGTH = 20_000;

export type Mode = "observe" | "active";

export const replicaCount = (example: string): ValueReader<number> => wholeNumberBetween(0, MAX_REPLICAS, example);

/** Temporal is asked because the calendar runs on it. Intl also takes names such as PST, which Temporal refuses. */
const timezone: ValueReader<string> = {
  read: (text) => unlessRefused(() => new Temporal.ZonedDateTime(0n, text) && text),
  expects: "an IANA time zone",
  example: "Europe/Berlin",
};

const holidays: ValueReader<string[]> = {
  read: (text) => {
    const dates = text.split(/[,\s]+/).filter((date) => date !== "");
    if (dates.length > MAX_HOLIDAYS) return undefined;
    return unlessRefused(() => dates.map((date) => Temporal.PlainDate.from(date).toString()));
  },
  expects: `up to ${MAX_HOLIDAYS} dates, separated by commas`,
  example: "2026-12-25,2027-01-01",
};

const poolName: ValueReader<string> = {
  read: (text) => (/^[a-z0-9][a-z0-9.-]{0,62}$/i.test(text) ? text : undefined),
  expects: "a name of up to 63 letters, digits, dots and dashes",
  example: "a100",
};

const targetName: ValueReader<string> = {
  read: (text) => splitId(`default/${text}`)?.name,
  expects: "the name of a target in the same namespace",
  example: "render-cloud",
};

const oneStart = durationBetween(0, MAX_COLD_START, "5m");

const coldStart: ValueReader<ColdStartRange> = {
  read: (text) => {
    const parts = text.split("..").map((part) => oneStart.read(part.trim()) ?? Number.NaN);
    const [fastest = Number.NaN, slowest = fastest] = parts;
    return parts.length <= 2 && fastest <= slowest ? { fastest, slowest } : undefined;
  },
  expects: `${oneStart.expects}, or a range of two as in 3m..6m`,
  example: oneStart.example,
};

const signals: ValueReader<ReadonlyMap<string, Signal>> = {
  read: mapOf((label) => label !== "" && label.length <= 100, oneOf(SIGNALS, "waiting").read),
  expects: `pairs of a trigger's name or index and one of ${SIGNALS.join(", ")}`,
  example: "0=waiting",
};

/** Every annotation that users write, without its prefix. `demand` has a grammar of its own, in metrics/read-demand.ts. */
export const ANNOTATIONS = {
  mode: oneOf<Mode>(["observe", "active"], "observe"),
  actuator: oneOf(["patch", "metric"], "metric"),
  throughput: numberBetween(0.000001, 1_000_000_000, "0.5"),
  "service-time": durationBetween(0.001, DAY, "10s"),
  "max-batch": numberBetween(1, 100_000, "64"),
  "token-time": durationBetween(0.0001, MINUTE, "17ms"),
  "first-token-time": durationBetween(0, HOUR, "300ms"),
  routing: oneOf(ROUTERS, "least-request"),
  "request-size": numberBetween(0.000001, 1_000_000_000, "900"),
  "cold-start": coldStart,
  "model-load": durationBetween(0, MAX_COLD_START, "2m"),
  "pods-per-node": wholeNumberBetween(1, 1000, "4"),
  "node-linger": durationBetween(0, DAY, "10m"),
  "scale-in": oneOf(["emptiest-node"], "emptiest-node"),
  "warm-up": durationBetween(0, HOUR / 2, "30s"),
  "late-cost": numberBetween(0, 1_000_000, "10"),
  "max-wait": durationBetween(0, DAY, "30s"),
  "max-token-time": durationBetween(0.0001, MINUTE, "50ms"),
  timeout: durationBetween(1, DAY, "4m"),
  signals,
  "busy-cpu": numberBetween(1, 10_000, "35"),
  "idle-budget": numberBetween(0, 24 * MAX_REPLICAS, "48"),
  price: numberBetween(0, 1_000_000, "4.10"),
  "quiet-window": durationBetween(0, DAY, "10m"),
  "base-replicas": replicaCount("1"),
  "max-floor": replicaCount("20"),
  buffer: replicaCount("2"),
  timezone,
  holidays,
  pool: poolName,
  "spill-to": targetName,
  priority: wholeNumberBetween(-1_000_000, 1_000_000, "10"),
} as const;

export type AnnotationName = keyof typeof ANNOTATIONS;

/** The annotations that are set, as values. */
export type Annotations = {
  [Name in AnnotationName]?: (typeof ANNOTATIONS)[Name] extends ValueReader<infer T> ? T : never;
};

/** What is wrong with a target, for code that must tell the cases apart. */
export interface Fault {
  /** The annotation to change, without its prefix. */
  annotation?: string;
  lacks?: "demand" | "workload";
}

/** An object that forewarm cannot act on until its owner changes it. */
export class InvalidTarget extends Error {
  readonly fault: Fault;

  constructor(message: string, fault: Fault = {}) {
    super(message);
    this.fault = fault;
  }
}

/** Long enough to recognise a value, short enough for a log line. */
const QUOTED_LENGTH = 80;

export function invalidAnnotation(
  name: string,
  text: string,
  { expects, example }: Omit<ValueReader<unknown>, "read">,
): InvalidTarget {
  const quoted = JSON.stringify(text.slice(0, QUOTED_LENGTH));
  return new InvalidTarget(`${PREFIX}${name} is ${quoted}, but must be ${expects}, such as "${example}"`, {
    annotation: name,
  });
}

/** One annotation, even of an invalid object. Undefined when it is absent or not valid. */
export function readAnnotation<Name extends AnnotationName>(
  { metadata }: { metadata: { annotations?: Record<string, string> | undefined } },
  name: Name,
): Annotations[Name] {
  const text = metadata.annotations?.[PREFIX + name];
  return (text === undefined ? undefined : ANNOTATIONS[name].read(text.trim())) as Annotations[Name];
}

/** Throws `InvalidTarget` at the first bad value. Unknown names are left to the doctor. */
export function readAnnotations(texts: Readonly<Record<string, string>>): Annotations {
  const entries = Object.entries(ANNOTATIONS).flatMap(([name, reader]) => {
    const text = texts[PREFIX + name];
    if (text === undefined) return [];
    const value = text.length > MAX_VALUE_LENGTH ? undefined : reader.read(text.trim());
    if (value === undefined) throw invalidAnnotation(name, text, reader);
    return [[name, value]];
  });
  return Object.fromEntries(entries);
}

function coldStartsIn(range: ColdStartRange): Pick<Settings, "coldStart" | "coldStartRange"> {
  const { fastest, slowest } = range;
  return {
    coldStart: fastest + LEAD_QUANTILE * (slowest - fastest),
    coldStartRange: fastest < slowest ? range : undefined,
  };
}

/** These are no setting, or need converting. Any other sets the setting of its name, as `max-wait` sets `maxWait`. */
const NOT_COPIED = ["mode", "signals", "price", "pool", "spill-to", "priority", "cold-start", "busy-cpu"];

const nameSetting = (name: string): string =>
  name === "base-replicas" ? "base" : name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());

/** `settings`, with every annotation that is set laid over it. */
export function withAnnotations(annotations: Annotations, settings: Settings = DEFAULT_SETTINGS): Settings {
  const annotated = (Object.keys(ANNOTATIONS) as AnnotationName[])
    .filter((name) => annotations[name] !== undefined && !NOT_COPIED.includes(name))
    .map((name) => [nameSetting(name), annotations[name]]);
  return {
    ...settings,
    ...Object.fromEntries(annotated),
    ...(annotations["cold-start"] && coldStartsIn(annotations["cold-start"])),
    ...(annotations["busy-cpu"] && { busyCpu: annotations["busy-cpu"] / 100 }),
  };
}
