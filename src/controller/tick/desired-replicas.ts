import { awaitedMeasurement } from "../../calibrate/live/measure.ts";
import { explainMissingDemand } from "../../demand/find-source.ts";
import { type DecideInput, decide } from "../../floor/decide.ts";
import type { Decision } from "../../floor/decision.ts";
import type { Memory } from "../../floor/stabilize.ts";
import { trackAccuracy } from "../../forecast/accuracy.ts";
import { within } from "../../series/series.ts";
import { HOUR, type Instant } from "../../series/time.ts";
import { computeLeadTime, TICK } from "../../target/settings.ts";
import type { ForecastState } from "../state-store.ts";
import type { Facts } from "./gather.ts";

/** Replays the last quiet window, so that a floor does not fall early when the controller state was lost. */
function replayWindow(input: Omit<DecideInput, "memory">): Memory | undefined {
  const { model, recent, settings, now } = input;
  let memory: Memory | undefined;
  for (let time = now - Math.min(HOUR, settings.quietWindow + TICK); model && time < now; time += TICK) {
    const visible = recent && within(recent, { from: recent.start, to: time - settings.metricDelay });
    ({ memory } = decide({ model, recent: visible, settings, memory, now: time }));
  }
  return memory;
}

/** When the decision lacks demand or a throughput, rewords it to tell the owner how to supply that. */
function withRemedy(desired: Decision, { target, seen: { source, measurements } }: Facts): Decision {
  if (!source && desired.reason === "no-model")
    return { ...desired, reason: "no-demand", message: `Only holds raise the floor. ${explainMissingDemand(target)}` };
  if (!source || desired.reason !== "throughput-unknown") return desired;
  return { ...desired, message: awaitedMeasurement(target, source, measurements) };
}

/** What the forecast alone would do, and what it leaves for the next tick. */
export function decideDesired(
  facts: Facts,
  saved: ForecastState,
  now: Instant,
): { desired: Decision; saved: ForecastState } {
  const { target, settings, seen, fit } = facts;
  const { source, recent, queue } = seen;
  const input = { model: fit.fit?.model, recent, queue, settings, now };
  const remembered = saved.memory ?? (target.minimum.state && replayWindow(input));
  const { decision, memory } = decide({ ...input, memory: remembered });
  const forecast = decision.expected?.p50;
  const window = { from: now, to: now + computeLeadTime(settings) };
  return {
    desired: withRemedy(decision, facts),
    saved: {
      // With no model and no stabilization window, nothing explains a raised floor. Saving none keeps it until it expires.
      memory: fit.fit || remembered || !source || !target.minimum.state ? memory : undefined,
      skill: recent && forecast !== undefined ? trackAccuracy(saved.skill, recent, window, forecast) : saved.skill,
    },
  };
}
