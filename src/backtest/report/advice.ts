import { stringify } from "yaml";
import { type AnnotationName, PREFIX } from "../../target/annotations.ts";
import { formatSettings } from "../../target/format-settings.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../target/settings.ts";
import { isMetric } from "../../target/triggers/trigger.ts";
import { formatList } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import type { Backtest } from "../backtest.ts";
import { addedCronTriggers } from "../baselines/cron.ts";
import { type Change, changesBetween, SCALE_IN } from "../baselines/tuning.ts";
import { chooseAction, getResult } from "./month.ts";

/** A schedule that gets this share of forewarm's gain is printed, for those who would rather not run a service. */
const AS_GOOD = 0.9;

/** A trigger as a ScaledObject has it. */
interface TriggerSpec {
  type: string;
  metricType?: string;
  metadata: Record<string, string>;
}

/** What to do to the ScaledObject. */
export interface Advice {
  changes: Change[];
  /** To take the place of the triggers that measure something. */
  signal: TriggerSpec | undefined;
  /** The triggers to add, and the changes that they were simulated with. */
  schedule: { triggers: TriggerSpec[]; changes: Change[]; advised: boolean } | undefined;
  annotations: Record<string, string>;
  /** Those that the service needs, and whose value only the user knows. */
  missingAnnotations: string[];
}

/** As in `queueLength`, or `threshold of trigger "waiting"`. */
export function settingName({ setting, trigger }: Change): string {
  return trigger === undefined ? setting : `${setting} of trigger "${printable(trigger)}"`;
}

/** As in `queueLength to 2 and minReplicaCount to 3`. */
export const formatChanges = (changes: readonly Change[]): string =>
  formatList(changes.map((change) => `${settingName(change)} to ${change.to}`));

/** The annotations that reproduce `settings`. A default is left out, unless it is one of `stated`. */
function writeAnnotations(settings: Settings, stated: readonly AnnotationName[]): Record<string, string | undefined> {
  const defaults = formatSettings(DEFAULT_SETTINGS);
  const texts = Object.entries(formatSettings(settings)) as [AnnotationName, string | undefined][];
  return Object.fromEntries(texts.filter(([name, text]) => stated.includes(name) || text !== defaults[name]));
}

/** The fields that make a trigger count the requests that wait or run. */
export function writeSignalTrigger({ scaling }: Settings): TriggerSpec | undefined {
  const trigger = scaling.triggers.find(isMetric);
  if (!trigger) return undefined;
  const { type, field, threshold } = trigger;
  const counting: Record<string, Record<string, string>> = {
    "aws-sqs-queue": { scaleOnInFlight: "true" },
    rabbitmq: { protocol: "http", excludeUnacknowledged: "false", ...(field === "value" && { mode: "QueueLength" }) },
  };
  const query = "sum(vllm:num_requests_waiting{LABELS}) + sum(vllm:num_requests_running{LABELS})";
  return {
    type,
    metricType: "AverageValue",
    metadata: { ...(counting[type] ?? { query }), [field]: String(threshold) },
  };
}

function writeSchedule({ settings, kind, policies }: Backtest, advised: boolean): Advice["schedule"] {
  const scheduled = policies["keda-cron"].settings;
  const triggers = addedCronTriggers(settings, scheduled).map(({ timezone, start, end, replicas }) => ({
    type: "cron",
    metadata: { timezone, start, end, desiredReplicas: String(replicas) },
  }));
  return triggers.length > 0 ? { triggers, changes: changesBetween(settings, scheduled, kind), advised } : undefined;
}

export function buildAdvice(backtest: Backtest, price?: number): Advice {
  const { settings: configured, verdict, slo, lacksDemand, measured = [] } = backtest;
  const { action, advised } = chooseAction(backtest);
  const settings = advised ? getResult(backtest, advised).settings : configured;
  // Settings that missed an SLO, or that the real replicas contradict, are not offered.
  const isWithheld = action === "correct-settings" || slo?.held === false;
  const stated: AnnotationName[] = ["late-cost", "max-wait"];
  // Pasted, the default would pass for a cold start that someone knew, and would win over one that is learned.
  if (!backtest.assumedColdStart) stated.push("cold-start");
  // An earlier base-replicas would win over the new minReplicaCount, even when that is 0.
  if (settings.base !== backtest.policies.forewarm.settings.base) stated.push("base-replicas");
  const texts = {
    mode: action === "activate" ? "active" : "observe",
    ...(!isWithheld && { ...writeAnnotations(settings, stated), price: price?.toString() }),
  };
  const isAlternative = !slo && advised === verdict.forewarm && verdict.cronShareOfGain >= AS_GOOD;
  return {
    changes: changesBetween(configured, settings, backtest.kind),
    signal: action === "change-signal" ? writeSignalTrigger(settings) : undefined,
    schedule: action === "schedule" || isAlternative ? writeSchedule(backtest, !isAlternative) : undefined,
    annotations: Object.fromEntries(
      // An annotation would win over the service's own measurement, even after a change of model.
      Object.entries(texts).flatMap(([name, text]) =>
        text === undefined || measured.includes(name) ? [] : [[PREFIX + name, text]],
      ),
    ),
    missingAnnotations: lacksDemand ? [`${PREFIX}demand`] : [],
  };
}

/** A sentence, and what to write into the manifest. */
interface AdviceStep {
  text: string;
  code: string;
}

function formatYaml(value: object): string {
  return stringify(value, { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "PLAIN", lineWidth: 0 }).trimEnd();
}

/** The `demand` annotation that goes with each type of trigger. The capitals are for the user to fill in. */
const DEMAND_FORMS: readonly (readonly [RegExp, string])[] = [
  [/^rabbitmq$/, "rabbitmq:SERVER{queue=QUEUE}"],
  [/kafka$/, "kafka:SERVER{topic=TOPIC, consumergroup=GROUP}"],
  [/^redis.*streams$/, "redis-streams:SERVER{stream=STREAM, group=GROUP}"],
  [/^(prometheus|cpu)$/, "vllm:SERVER{model_name=MODEL}"],
];

function demandExample({ scaling }: Settings): string {
  const [, form] = DEMAND_FORMS.find(([pattern]) => scaling.triggers.some(({ type }) => pattern.test(type))) ?? [];
  return form ?? "prometheus:SERVER sum(rate(ARRIVALS_TOTAL[2m]))";
}

/** The advice in the order to follow it. The annotations come last. */
export function listSteps(backtest: Backtest, price?: number): AdviceStep[] {
  const { changes, signal, schedule, annotations, missingAnnotations } = buildAdvice(backtest, price);
  const { name, hasTriggers } = backtest.kind;
  const also = formatChanges(schedule?.changes ?? []);
  const inSpec = changes.filter((change) => change !== SCALE_IN);
  const from = (value: Change["from"]): string => (backtest.assumed ? "" : ` (from ${value})`);
  const steps = [
    inSpec.length > 0 && {
      text: backtest.assumedTrigger
        ? "The figures take these KEDA settings, which may not suit your trigger:"
        : `Change in the ${name}:`,
      code: inSpec.map((change) => `${change.field}: ${change.to}${from(change.from)}`).join("\n"),
    },
    signal && {
      text:
        `Keep one ${hasTriggers ? "trigger" : "metric"} in place of those that measure something, with these fields` +
        (hasTriggers ? "" : " as KEDA would write them") +
        `${signal.metadata.query ? ". The query is vLLM's: put in your own labels, or your server's two gauges" : ""}:`,
      code: formatYaml({ triggers: [signal] }),
    },
    schedule && {
      text: schedule.advised
        ? "Add these triggers:"
        : `To do without forewarm, ${also && `set ${also} instead, and `}add these triggers:`,
      code: formatYaml({ triggers: schedule.triggers }),
    },
    missingAnnotations.length > 0 && {
      text:
        "No trigger tells the service where arrivals are counted, so it cannot forecast until this annotation does. " +
        "docs/demand.md has every form. For example:",
      code: `${PREFIX}demand: "${demandExample(backtest.settings)}"`,
    },
    {
      text:
        annotations[`${PREFIX}mode`] === "active"
          ? `Paste these into the ${name}. With the mode at "active", forewarm moves its floor.`
          : `To let forewarm watch this workload, paste these into the ${name}. With the mode at "observe", it patches nothing.`,
      code: formatYaml({ metadata: { annotations } }),
    },
  ];
  return steps.filter((step) => typeof step === "object");
}
