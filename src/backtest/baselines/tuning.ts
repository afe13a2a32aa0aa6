import { simulateStaffing } from "../../fleet/capacity.ts";
import { unmodelled } from "../../fleet/modelled.ts";
import { highest } from "../../series/statistics.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { countUsableReplicas, DEFAULT_BEHAVIOR, type Scaling } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import { isMetric, type MetricTrigger } from "../../target/triggers/trigger.ts";
import { type KindFacts, SCALED_OBJECT_FACTS } from "../facts.ts";
import { lacksCurve, listTargets, listThresholds } from "./thresholds.ts";

const SCALE_DOWN_WINDOWS: readonly Seconds[] = [MINUTE, 5 * MINUTE, 30 * MINUTE];
/** Fixed floors to try, as shares of the replicas that the peak needs, and as what these quantiles of the load need. */
const FLOOR_SHARES = [0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1];
const LOAD_QUANTILES = [0.5, 0.9, 1];
/** A fleet for a load is sized so that this share of its random arrivals is late. */
export const LATE_AT_PEAK = 0.01;

/** One number of the manifest that tuning may change. */
export interface Knob {
  /** Its field, as in `queueLength`, and that field's path in a ScaledObject. */
  setting: string;
  field: string;
  /** The trigger that it belongs to, where there are several. */
  trigger?: string | undefined;
  /** Identifies it across settings, where two fields of the same name may measure different signals. */
  key: string;
  /** As the manifest has it. The window is in seconds. */
  value: number;
  worthTrying: readonly number[];
  turn: (settings: Settings, value: number) => Settings;
}

/** A setting that differs from the one configured. All but `scale-in` are KEDA's. */
export interface Change extends Pick<Knob, "setting" | "field" | "trigger"> {
  from: number | string;
  to: number | string;
}

export const SCALE_IN: Change = {
  setting: "scale-in",
  field: `metadata.annotations["${PREFIX}scale-in"]`,
  from: "unset",
  to: "emptiest-node",
};

/** `settings` with a scale-in that frees whole nodes, where pods share nodes and a ReplicaSet deletes them. */
export function withScaleIn(settings: Settings, kind: KindFacts): Settings {
  const applies = (settings.podsPerNode ?? 1) > 1 && !kind.ignoresDeletionCost && !settings.scaleIn;
  return applies ? { ...settings, scaleIn: "emptiest-node" } : settings;
}

export function withScaling(settings: Settings, changes: Partial<Scaling>): Settings {
  return { ...settings, scaling: { ...settings.scaling, ...changes } };
}

export function withTriggers(settings: Settings, change: (trigger: MetricTrigger) => MetricTrigger): Settings {
  const triggers = settings.scaling.triggers.map((trigger) => (isMetric(trigger) ? change(trigger) : trigger));
  return withScaling(settings, { triggers });
}

export function readScaleDownWindow({ scaling }: Settings): Seconds {
  return (scaling.behavior ?? DEFAULT_BEHAVIOR).scaleDown.stabilizationWindow;
}

export function withScaleDownWindow(settings: Settings, stabilizationWindow: Seconds): Settings {
  // Even a `behavior` block that only restates the defaults changes how the HPA scales up.
  if (stabilizationWindow === readScaleDownWindow(settings)) return settings;
  const { scaleUp, scaleDown } = settings.scaling.behavior ?? DEFAULT_BEHAVIOR;
  return withScaling(settings, { behavior: { scaleUp, scaleDown: { ...scaleDown, stabilizationWindow } } });
}

const toDigits = (value: number, digits: number): number => Number(value.toPrecision(digits));

function thresholdKnob(trigger: MetricTrigger, settings: Settings, kind: KindFacts): Knob {
  const triggers = settings.scaling.triggers;
  const { label, type, signal, field, unit } = trigger;
  const value = toDigits(trigger.threshold / unit, 10);
  const thresholds = listThresholds(trigger, settings).map((threshold) => threshold / unit);
  // KEDA's queue and CPU triggers take whole numbers, so a fraction is offered only to someone who already has one.
  const isWhole = type !== "prometheus" && Number.isInteger(value);
  const index = triggers.findIndex((each) => each.label === label);
  const isAlone = triggers.filter((each) => each.signal !== "cron").length === 1;
  return {
    setting: kind.hasTriggers ? field : "target",
    field: kind.hasTriggers ? `spec.triggers[${isAlone ? "" : index}].metadata.${field}` : `metrics[${index}].target`,
    trigger: isAlone ? undefined : label,
    key: `${label} ${signal}`,
    value,
    worthTrying: thresholds.map((each) => (isWhole ? Math.max(1, Math.round(each)) : toDigits(each, 2))),
    turn: (before, to) =>
      withTriggers(before, (each) => (each.label === label ? { ...each, threshold: to * unit } : each)),
  };
}

function thresholdKnobs(settings: Settings, kind: KindFacts): Knob[] {
  const { formula } = settings.scaling;
  const triggers = settings.scaling.triggers;
  const unknown = unmodelled(settings).map(({ label }) => label);
  const own = triggers
    .filter(isMetric)
    .filter(({ signal, label, field }) => field && (!formula || signal === "cpu") && !unknown.includes(label))
    .map((trigger) => thresholdKnob(trigger, settings, kind));
  if (!formula) return own;
  const target: Knob = {
    setting: "target",
    field: "spec.advanced.scalingModifiers.target",
    key: "formula",
    value: formula.target,
    worthTrying: listTargets(formula.target, settings).map((each) => toDigits(each, 2)),
    turn: (before, to) => withScaling(before, { formula: { ...formula, target: to } }),
  };
  return [target, ...own];
}

/** Every threshold, the scale-down window, and the minimum, which may be any of `bases`. */
export function listKnobs(settings: Settings, kind: KindFacts, bases: readonly number[] = []): Knob[] {
  return [
    ...thresholdKnobs(settings, kind),
    {
      setting: "stabilizationWindowSeconds",
      field: `${kind.behaviorField}.scaleDown.stabilizationWindowSeconds`,
      key: "window",
      value: readScaleDownWindow(settings),
      worthTrying: kind.behaviorField ? SCALE_DOWN_WINDOWS : [],
      turn: withScaleDownWindow,
    },
    {
      setting: kind.minimumField.replace(/.*\./, ""),
      field: kind.minimumField,
      key: "base",
      value: settings.base,
      worthTrying: bases.filter((base) => base >= kind.leastMinimum),
      turn: (before, base) => ({ ...before, base }),
    },
  ];
}

/** The lowest minimum that still works under `load`. */
export function lowestBase(settings: Settings, load: Float64Array): number {
  const { base, scaling } = settings;
  // Where the minimum alone carries the peak, fewer replicas would run fuller than any does today.
  if (lacksCurve(settings) && base >= highest(load)) return base;
  // KEDA refuses a minimum that is not above the idle count.
  if (scaling.idleReplicas !== undefined) return scaling.idleReplicas + 1;
  // The pods' own metrics end with the last pod, so they could never wake the workload.
  const wakes = scaling.triggers.some((trigger) => isMetric(trigger) && trigger.reads !== "pods");
  return wakes ? 0 : Math.min(1, base);
}

/** The minimums worth trying under `load`, from the lowest up. The highest serves its peak with `lateShare` late. */
export function fixedFloorsFor(
  settings: Settings,
  load: Float64Array,
  kind = SCALED_OBJECT_FACTS,
  lateShare = LATE_AT_PEAK,
): number[] {
  const staffing = simulateStaffing(settings, lateShare);
  const sorted = load.toSorted();
  const needs = LOAD_QUANTILES.map((share) => Math.ceil(staffing(sorted[Math.floor(share * (load.length - 1))] ?? 0)));
  const most = Math.min(Math.max(...needs), countUsableReplicas(settings.scaling));
  const floors = [1, ...needs, ...FLOOR_SHARES.map((share) => Math.round(share * most))];
  const least = Math.max(kind.leastMinimum, lowestBase(settings, load));
  const allowed = floors.filter((floor) => floor >= least && floor <= most);
  return [...new Set([settings.base, ...allowed])].sort((a, b) => a - b);
}

export function changesBetween(before: Settings, after: Settings, kind = SCALED_OBJECT_FACTS): Change[] {
  const values = new Map(listKnobs(after, kind).map(({ key, value }) => [key, value]));
  const turned = listKnobs(before, kind).flatMap(({ setting, field, trigger, key, value: from }) => {
    const to = values.get(key) ?? from;
    return to === from ? [] : [{ setting, field, ...(trigger !== undefined && { trigger }), from, to }];
  });
  const limits = (["max", "idle"] as const).flatMap((limit) => {
    const [from, to] = [before, after].map(({ scaling }) => scaling[`${limit}Replicas`]);
    const field = kind.minimumField.replace(/min(?=[^.]*$)/, limit);
    return from === to ? [] : [{ setting: field.replace(/.*\./, ""), field, from: from ?? "unset", to: to ?? "unset" }];
  });
  return [...turned, ...limits, ...(after.scaleIn && !before.scaleIn ? [SCALE_IN] : [])];
}
