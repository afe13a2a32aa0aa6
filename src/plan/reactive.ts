import { readFleet } from "../model/fleet.ts";
import { DEFAULT_BEHAVIOR, type ScalingRules } from "../model/scaling.ts";
import type { Settings } from "../model/settings.ts";
import type { MetricTrigger } from "../model/trigger.ts";
import type { Seconds } from "../series/time.ts";
import { metricTriggersOf } from "../simulate/modelled.ts";

/** An overshoot builds up while the first new pods start, so it is billed for this share of their start. */
const OVERSHOOT_SHARE = 0.3;

/** The HPA's tolerance bridges a headroom this little under 1. */
const LEAST_HEADROOM = 0.9;

/** Settings by which demand can be counted in replicas. */
export type Sized = Settings & { throughput: number };

export function isSized(settings: Settings): settings is Sized {
  return settings.throughput !== undefined;
}

/** The replicas that triggers ask for. */
interface Response {
  /** For each replica's worth of steady demand. Below 1, a backlog has to stand to hold the rest. */
  headroom: number;
  /** For each second of one replica's work that waits. */
  backlogGain: number;
  /** For the root of steady demand: the standard deviation of what they ask for. */
  scatter: number;
}

/** How KEDA and the HPA treat a workload by themselves. */
export interface ReactiveScaling extends Response {
  /** From a shortfall to the first new replica at full speed. */
  reaction: Seconds;
  /** The most replicas that the HPA's policies let it add in that time. */
  growth: number;
  /** How long a replica that was added for a backlog is billed. */
  overshootSpan: Seconds;
}

const NONE: Response = { headroom: 0, backlogGain: 0, scatter: 0 };

/** Against a target of 1 for each replica, in the signal's unit. */
function responseTo({ signal, window }: MetricTrigger, settings: Sized): Response {
  const [slots, rate] = [readFleet(settings).concurrency, readFleet(settings).requestRate];
  const noise = Math.sqrt(slots / Math.max(1, window / readFleet(settings).replica.soloTime));
  const counted = (each: number, backlogGain = 0): Response => ({
    headroom: each * slots,
    backlogGain,
    scatter: each * noise,
  });
  switch (signal) {
    case "waiting":
      return counted(0, rate);
    case "latency":
      return counted(0, 1);
    case "inside":
      return counted(1, rate);
    case "running":
      return counted(1);
    case "arrivals":
    case "completions":
      return counted(rate / slots);
    case "token-time":
    case "utilization":
      return counted(1 / slots);
    case "cpu":
      return counted((settings.busyCpu ?? 1) / slots);
  }
}

function joined(parts: readonly (readonly [Response, number])[], combine: "sum" | "max"): Response {
  const of = (key: keyof Response): number =>
    parts.reduce(
      (all, [part, weight]) => (combine === "sum" ? all + part[key] * weight : Math.max(all, part[key] * weight)),
      0,
    );
  return { headroom: of("headroom"), backlogGain: of("backlogGain"), scatter: of("scatter") };
}

function responseOf(settings: Sized): Response {
  const { formula } = settings.scaling;
  const triggers = metricTriggersOf(settings);
  const part = (
    trigger: MetricTrigger,
    metricType: MetricTrigger["metricType"],
    target: number,
  ): [Response, number] => {
    // A mean that the HPA divides by the replicas once more holds next to none.
    const isDividedTwice = trigger.aggregation !== "sum" && metricType === "AverageValue";
    return [isDividedTwice ? NONE : responseTo(trigger, settings), 1 / target];
  };
  const terms = (formula?.terms ?? []).flatMap(({ label, weight }) => {
    const trigger = triggers.find((each) => each.label === label);
    return trigger && formula ? [part(trigger, formula.metricType, (formula.target * trigger.unit) / weight)] : [];
  });
  const own = triggers
    .filter(({ type }) => terms.length === 0 || type === "cpu")
    .map((trigger) => part(trigger, trigger.metricType, trigger.threshold));
  return joined([...own, [joined(terms, formula?.combine ?? "max"), 1]], "max");
}

/** How long the policies make each pod of a change take. A percentage is taken as no limit. */
function paceOf({ policies, selectPolicy }: ScalingRules): Seconds {
  const paces = policies.map(({ type, value, period }) => (type === "Pods" ? period / value : 0));
  return paces.length === 0 ? 0 : (selectPolicy === "Min" ? Math.max : Math.min)(...paces);
}

export function reactiveScalingOf(settings: Sized): ReactiveScaling {
  const { pollingInterval, behavior = DEFAULT_BEHAVIOR } = settings.scaling;
  const { scaleUp, scaleDown } = behavior;
  const reaction = Math.max(1, pollingInterval + scaleUp.stabilizationWindow + settings.coldStart + settings.warmUp);
  const growth = reaction / paceOf(scaleUp);
  const overshootSpan = OVERSHOOT_SHARE * reaction + scaleDown.stabilizationWindow;
  return { ...(scaleUp.selectPolicy === "Disabled" ? NONE : responseOf(settings)), reaction, growth, overshootSpan };
}

/** If not, the HPA removes pods until a queue forms, and then adds too many. A floor pays even on level demand. */
export function holdsSteadyDemand({ headroom }: ReactiveScaling): boolean {
  return headroom >= LEAST_HEADROOM;
}
