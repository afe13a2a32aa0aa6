import { type Command, InvalidArgumentError, Option } from "commander";
import { formatDuration } from "../../series/duration.ts";
import {
  ANNOTATIONS,
  type AnnotationName,
  type Annotations,
  replicaCount,
  withAnnotations,
} from "../../target/annotations.ts";
import { METRIC_DELAY } from "../../target/operator-values.ts";
import { QUEUE_TRIGGER, withQueueLength } from "../../target/scaling.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../target/settings.ts";
import { numberBetween, type ValueReader, wholeNumberBetween } from "../../target/value-readers.ts";
import { UsageError } from "./errors.ts";

/** A flag whose value is checked as an annotation's is. */
export function flag<T>(usage: string, description: string, reader: ValueReader<T>): Option {
  return new Option(usage, description).argParser((text: string): T => {
    const value = reader.read(text.trim());
    if (value === undefined) throw new InvalidArgumentError(`It must be ${reader.expects}, such as ${reader.example}.`);
    return value;
  });
}

/** 0 takes any free port. */
export function portFlag(description: string): Option {
  return flag("--port <number>", description, wholeNumberBetween(0, 65_535, "8080"));
}

const defaults = DEFAULT_SETTINGS;

/** The annotations that bear on a decision, apart from `late-cost`, which each command takes in its own way. */
const ANNOTATION_FLAGS = {
  throughput: ["number", "messages a second that one warm replica sustains"],
  "service-time": ["duration", "how long one message takes (default: one message at a time)"],
  "max-batch": ["number", "the requests that run at once in a full replica (default: throughput x service time)"],
  "token-time": ["duration", "the time between the tokens of a request that runs alone"],
  "first-token-time": ["duration", "the time to the first token of a request that runs alone"],
  routing: ["router", "shared-queue, random or least-request (default: from the demand and the triggers)"],
  "request-size": ["number", "the tokens in a mean request, where the history and --throughput count tokens"],
  "cold-start": [
    "duration",
    `from a pod's creation to Ready, or a range such as 3m..6m (default: ${formatDuration(defaults.coldStart)})`,
  ],
  "model-load": ["duration", "from a pod's creation to Ready on a node that is already there"],
  "pods-per-node": ["count", "how many pods fill a node (default: 1)"],
  "node-linger": ["duration", "how long an empty node stays (default: 0s)"],
  "scale-in": [
    "order",
    "emptiest-node, to delete pods so that whole nodes are freed (default: the ReplicaSet's order)",
  ],
  "warm-up": ["duration", "from Ready to full speed"],
  "max-wait": [
    "duration",
    `the wait, or time to the first token, that counts as late (default: ${formatDuration(defaults.maxWait)})`,
  ],
  "max-token-time": ["duration", "the mean time between tokens above which a request is late"],
  timeout: ["duration", "how long a request waits before its client leaves (default: never)"],
  "busy-cpu": ["percent", "the percent of its CPU request that a saturated replica uses"],
  "idle-budget": ["hours", "the replica-hours a day that forecast floors may keep idle"],
  "quiet-window": [
    "duration",
    `how long demand stays low before the floor falls (default: ${formatDuration(defaults.quietWindow)})`,
  ],
  "base-replicas": ["count", "the lowest floor"],
  "max-floor": ["count", "the highest floor"],
  buffer: ["count", "spare warm replicas above demand"],
  timezone: ["zone", `the IANA zone of the calendar, and of times with no zone (default: ${defaults.timezone})`],
  holidays: ["dates", "local dates to plan like a weekend, separated by commas"],
} as const satisfies Partial<Record<AnnotationName, readonly [string, string]>>;

export function annotationFlag(name: keyof typeof ANNOTATION_FLAGS): Option {
  const [placeholder, description] = ANNOTATION_FLAGS[name];
  return flag<unknown>(`--${name} <${placeholder}>`, description, ANNOTATIONS[name]);
}

export function metricDelayFlag(): Option {
  return flag(
    "--metric-delay <duration>",
    `how long after its end a bucket is visible (default: ${formatDuration(defaults.metricDelay)})`,
    METRIC_DELAY,
  );
}

/** Adds every flag that `settingsFromFlags` reads. */
export function addSettingsFlags(command: Command): Command {
  for (const name of Object.keys(ANNOTATION_FLAGS))
    command.addOption(annotationFlag(name as keyof typeof ANNOTATION_FLAGS));
  const { maxReplicas } = defaults.scaling;
  return command
    .addOption(flag("--max-replicas <count>", `KEDA's maxReplicaCount (default: ${maxReplicas})`, replicaCount("50")))
    .addOption(
      flag(
        "--queue-length <number>",
        `KEDA's threshold, in messages a replica (default: ${QUEUE_TRIGGER.threshold})`,
        numberBetween(0.000001, 1_000_000_000, "5"),
      ),
    )
    .addOption(metricDelayFlag());
}

/** The flags that were given in place of annotations. */
export function annotationsFromFlags(command: Command): Annotations {
  const given = command.options
    .filter((option) => option.name() in ANNOTATION_FLAGS)
    .map((option) => [option.name(), command.getOptionValue(option.attributeName())]);
  return Object.fromEntries(given.filter(([, value]) => value !== undefined));
}

/** `settings`, with the flags that were given laid over it. */
export function settingsFromFlags(command: Command, settings: Settings = defaults): Settings {
  const {
    maxReplicas = settings.scaling.maxReplicas,
    queueLength,
    metricDelay = settings.metricDelay,
  } = command.opts<{ maxReplicas?: number; queueLength?: number; metricDelay?: number }>();
  const scaling = queueLength === undefined ? settings.scaling : withQueueLength(settings.scaling, queueLength);
  const result = withAnnotations(annotationsFromFlags(command), {
    ...settings,
    metricDelay,
    scaling: { ...scaling, maxReplicas },
  });
  if (result.base > maxReplicas) {
    throw new UsageError(`--base-replicas is ${result.base}, which is above --max-replicas, ${maxReplicas}`);
  }
  return result;
}
