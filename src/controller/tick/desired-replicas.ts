import { awaitedMeasurement } from "../../calibrate/live/measure.ts";
import { type DecideInput, decide, type Memory } from "../../floor/decide.ts";
import type { Decision } from "../../floor/decision.ts";
import { trackSkill } from "../../forecast/accuracy.ts";
import { within } from "../../series/series.ts";
import { HOUR, type Instant } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { leadTimeOf, TICK } from "../../target/settings.ts";
import type { ForecastNotes } from "../state-store.ts";
import type { Facts } from "./gather.ts";

const NO_DEMAND = `Only holds raise the floor. For a forecast, ${PREFIX}demand must say where arrivals are counted, such as "sqs:render-jobs"`;

/** Decides the last quiet window over again, so that a floor does not fall early because its notes were lost. */
function recall(input: Omit<DecideInput, "memory">): Memory | undefined {
  const { model, recent, settings, now } = input;
  let memory: Memory | undefined;
  for (let time = now - Math.min(HOUR, settings.quietWindow + TICK); model && time < now; time += TICK) {
    const visible = recent && within(recent, { from: recent.start, to: time - settings.metricDelay });
    ({ memory } = decide({ model, recent: visible, settings, memory, now: time }));
  }
  return memory;
}

/** The core knows that something is missing, and the service what would supply it. */
function withRemedy(wish: Decision, { target, seen: { source, measurements } }: Facts): Decision {
  if (!source) return wish.reason === "no-model" ? { ...wish, reason: "no-demand", message: NO_DEMAND } : wish;
  if (wish.reason !== "throughput-unknown") return wish;
  return { ...wish, message: awaitedMeasurement(target, source, measurements) };
}

/** What the forecast alone would do, and what it leaves for the next tick. */
export function forecastWish(
  facts: Facts,
  notes: ForecastNotes,
  now: Instant,
): { wish: Decision; notes: ForecastNotes } {
  const { target, settings, seen, fit } = facts;
  const { source, recent, queue } = seen;
  const input = { model: fit.fit?.model, recent, queue, settings, now };
  const remembered = notes.memory ?? (target.minimum.state && recall(input));
  const { decision, memory } = decide({ ...input, memory: remembered });
  const forecast = decision.expected?.p50;
  const window = { from: now, to: now + leadTimeOf(settings) };
  return {
    wish: withRemedy(decision, facts),
    notes: {
      // With neither a model nor a memory, why a floor was raised stays unknown.
      memory: fit.fit || remembered || !source || !target.minimum.state ? memory : undefined,
      skill: recent && forecast !== undefined ? trackSkill(notes.skill, recent, window, forecast) : notes.skill,
    },
  };
}
