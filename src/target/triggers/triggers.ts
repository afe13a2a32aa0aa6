import { InvalidTarget, PREFIX } from "../annotations.ts";
import { findBacklogSignal } from "../metrics/names.ts";
import { parseQuantity } from "../quantity.ts";
import type { Scaling } from "../scaling.ts";
import { parseGoBoolean } from "../value-readers.ts";
import { readCron } from "./cron.ts";
import { isFloorTrigger } from "./floor-trigger.ts";
import { readFormula, type ScalingModifiers } from "./formula.ts";
import { interpretName, interpretQuery, type Meaning, plainMeaning, requestedCores } from "./meaning.ts";
import { NotModelled } from "./query.ts";
import { findScaler, guessThresholdField, type ScalerRow } from "./scalers.ts";
import type { Metadata } from "./sqs.ts";
import type { MetricTrigger, Signal, Trigger, UnknownTrigger } from "./trigger.ts";

/** Above any real object. Together they bound the time that one tenant's object takes of a tick. */
const MAX_TRIGGERS = 100;
const MAX_QUERY_CHARACTERS = 30_000;
const MAX_NAME_LENGTH = 100;

/** One entry of `spec.triggers`. */
export interface TriggerSpec {
  type: string;
  name?: string | undefined;
  metricType?: string | undefined;
  metadata: Metadata;
  authenticationRef?: { name: string; kind?: string | undefined } | undefined;
  useCachedMetrics?: unknown;
  /** For an HPA's own metric, which an adapter serves under a name. `field` holds its threshold. */
  adapted?: { name: string; field: string; isPerPod: boolean };
}

interface TriggerContext {
  /** The `signals` annotation. */
  signals?: ReadonlyMap<string, Signal> | undefined;
  /** The cores that one pod requests. */
  cpuRequest?: number | undefined;
  modifiers?: ScalingModifiers | undefined;
}

type Unnamed<T> = Omit<T, "label" | "type">;

function numberIn(metadata: Metadata, field: string, absent: number | undefined): number {
  const text = metadata[field]?.trim();
  const value = text ? Number(text) : absent;
  if (value !== undefined && value >= 0 && Number.isFinite(value)) return value;
  throw new NotModelled(`its ${field} is ${text ? "not a number of 0 or more" : "missing"}`);
}

/** Rounded, so that 70% is 0.7 where a report prints it. */
const inUnit = (value: number, unit: number): number => Number((value * unit).toPrecision(12));

/** The HPA compares the pods' mean with the target, whichever way the target is given. */
function readCpu({ metricType, metadata }: TriggerSpec, cpuRequest: number | undefined): Unnamed<MetricTrigger> {
  const unit = (metricType ?? metadata.type) === "AverageValue" ? 1 / requestedCores(cpuRequest) : 0.01;
  const threshold = inUnit(parseQuantity(metadata.value ?? "") ?? 0, unit);
  if (!(threshold > 0)) throw new NotModelled("its value is not a quantity above 0");
  return { ...plainMeaning("cpu", ""), metricType: "Value", threshold, activation: 0, field: "value", unit };
}

type Source = Partial<ScalerRow> & { meaning: Meaning; field: string };

/** The one metric that an HPA's adapter or a monitoring service gives it, if its name is known. */
export function nameMetric({ type, metadata, adapted }: TriggerSpec): string | undefined {
  return adapted?.name ?? findScaler(type, metadata)?.metric?.(metadata)?.slice(0, 200).replaceAll(".", "_");
}

function findSource(spec: TriggerSpec, declared: Signal | undefined, cpuRequest?: number): Source {
  const { type, metadata, adapted, metricType } = spec;
  if (adapted)
    return { meaning: interpretName(adapted.name, adapted.isPerPod, declared), field: adapted.field, activation: "" };
  const row = findScaler(type, metadata);
  if (row && type === "prometheus")
    return { ...row, meaning: interpretQuery(metadata.query ?? "", declared, cpuRequest, metricType === "Value") };
  const backlog = findBacklogSignal(nameMetric(spec) ?? "");
  const signal = declared ?? row?.signal ?? backlog;
  if (!signal) throw new NotModelled(`what it measures is not known. ${PREFIX}signals can say`);
  const field = row?.field ?? guessThresholdField(metadata);
  if (field === undefined) throw new NotModelled("the field of its threshold is not known");
  const { metricName, query, valueLocation, url } = metadata;
  const meaning = plainMeaning(signal, [type, metricName, query, valueLocation, url].join(" "));
  const reads = backlog || (row && !row.metric) ? "queue" : meaning.reads;
  return { ...row, field, meaning: { ...meaning, reads, window: row?.window?.(metadata) ?? 0 } };
}

function readMetric(spec: TriggerSpec, declared: Signal | undefined, context: TriggerContext): Unnamed<MetricTrigger> {
  const { metadata } = spec;
  const source = findSource(spec, declared, context.cpuRequest);
  const { meaning, field, absent, omission } = source;
  const activationField = source.activation ?? `activation${field.charAt(0).toUpperCase()}${field.slice(1)}`;
  const partitions = source.partitions?.(metadata);
  // Under a formula KEDA needs no threshold of the trigger's own.
  const value = numberIn(metadata, field, absent ?? (context.modifiers?.formula ? 1 : undefined));
  const isShare = meaning.signal === "utilization" || meaning.signal === "cpu";
  const unit = declared && isShare && value * meaning.unit > 1 ? meaning.unit / 100 : meaning.unit;
  const threshold = inUnit(value, unit);
  if (!(threshold > 0 && Number.isFinite(threshold))) throw new NotModelled(`its ${field} is not above 0`);
  return {
    ...meaning,
    metricType: spec.metricType === "Value" ? "Value" : "AverageValue",
    threshold,
    activation: inUnit(numberIn(metadata, activationField, source.activationAbsent?.(value) ?? 0), unit),
    field,
    unit,
    ...(activationField && { activationField }),
    ...(omission && meaning.signal === "waiting" && { omission }),
    ...(partitions && { partitions }),
    ...(/_flow_control_(queue_size|pool_saturation)/.test(spec.adapted?.name ?? metadata.query ?? "") && {
      hasFlowControl: true,
    }),
    ...(spec.type === "prometheus" && { ignoresNull: parseGoBoolean(metadata.ignoreNullValues ?? "") ?? true }),
  };
}

function orWhyNot<T>(read: () => T): T | Unnamed<UnknownTrigger> {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof NotModelled)) throw error;
    return { signal: "unknown", why: error.message, ...(error.field && { field: error.field }) };
  }
}

const labelTrigger = ({ name }: TriggerSpec, index: number): string => name?.slice(0, MAX_NAME_LENGTH) || String(index);

function refuseExcess(specs: readonly TriggerSpec[], signals: TriggerContext["signals"]): void {
  if (specs.length > MAX_TRIGGERS) {
    throw new InvalidTarget(`There are ${specs.length} triggers, but forewarm reads at most ${MAX_TRIGGERS}`);
  }
  if (specs.reduce((sum, { metadata }) => sum + (metadata.query?.length ?? 0), 0) > MAX_QUERY_CHARACTERS) {
    throw new InvalidTarget(`The triggers' queries are over ${MAX_QUERY_CHARACTERS} characters in all`);
  }
  const labels = specs.map(labelTrigger);
  const stray = [...(signals?.keys() ?? [])].find(
    (key) => !labels.includes(key) && !(/^\d+$/.test(key) && specs[+key]),
  );
  if (stray !== undefined) {
    throw new InvalidTarget(
      `${PREFIX}signals names the trigger "${stray}", but must use a name or an index from 0, such as "${labels[0]}"`,
      { annotation: "signals" },
    );
  }
}

/** A trigger that cannot be understood is `unknown`, and says why. Throws `InvalidTarget` past a limit. */
export function readTriggers(
  specs: readonly TriggerSpec[],
  context: TriggerContext = {},
): { triggers: Trigger[] } & Pick<Scaling, "formula"> {
  const { signals, cpuRequest, modifiers } = context;
  refuseExcess(specs, signals);
  const formula = modifiers?.formula ? orWhyNot(() => readFormula(modifiers, specs.map(labelTrigger))) : undefined;
  const triggers = specs.flatMap((spec, index): Trigger | [] => {
    if (isFloorTrigger(spec)) return [];
    const label = labelTrigger(spec, index);
    const read = orWhyNot(() => {
      if (spec.type === "cpu") return readCpu(spec, cpuRequest);
      if (spec.type === "memory") throw new NotModelled("memory does not follow the load");
      if (formula && "why" in formula) return formula;
      if (spec.type === "cron") return readCron(spec.metadata);
      return readMetric(spec, signals?.get(label) ?? signals?.get(String(index)), context);
    });
    return { label, type: spec.type.slice(0, MAX_NAME_LENGTH), ...read };
  });
  if (!formula || "why" in formula) return { triggers };
  const terms = formula.terms.filter((term) => triggers.some(({ label }) => label === term.label));
  return { triggers, formula: { ...formula, terms } };
}
