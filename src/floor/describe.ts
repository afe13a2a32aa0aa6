import { localDateTime } from "../series/calendar.ts";
import { PREFIX } from "../target/annotations.ts";
import { countUsableReplicas } from "../target/scaling.ts";
import type { Settings } from "../target/settings.ts";
import type { Decision, FloorStep } from "./decision.ts";
import type { Why } from "./explain.ts";
import type { IdleSpending } from "./idle-budget.ts";
import { explainOverride } from "./override.ts";
import { type LiveConstraints, pauseAgainst, type Resolution } from "./resolve.ts";

export function explainSpending({ spent, budget }: IdleSpending): string {
  const hours = (count: number): number => Number(count.toFixed(1));
  return `Forecast floors have kept ${hours(spent)} replica-hours idle in the last day, and ${PREFIX}idle-budget allows ${hours(budget)}`;
}

function reworded(
  why: Why,
  step: FloorStep,
  { by }: Resolution,
  constraints: LiveConstraints,
  settings: Settings,
): Why {
  const { cause, from, to } = step;
  const { pause = {}, pool, idle, manual } = constraints;
  const share = pool?.share !== undefined && pool.share < pool.budget ? ` and ${pool.share} for this namespace` : "";
  const adding = (words: string): Why => ({ reason: why.reason, message: why.message + words });
  const override = by ? explainOverride(by.override, settings.timezone, by) : "";
  switch (cause) {
    case "idle-budget":
      return {
        reason: "idle-budget",
        message: `${idle && explainSpending(idle)}, so the floor is ${to} and not ${from}`,
      };
    case "manual":
      return {
        reason: "manual-raise",
        message: `Keeping the minimum of ${to} that someone set, until ${localDateTime(manual?.until ?? 0, settings.timezone)} ${settings.timezone}`,
      };
    case "scale":
      return { reason: "forecast-scaled", message: override };
    case "hold":
      return { reason: "hold", message: override };
    case "suspension":
      return { reason: "suspended", message: override };
    case "base":
      return adding(`; the floor is the base of ${to}`);
    case "ceiling":
      if (to === settings.scaling.maxReplicas) return adding(`, but the maximum limits the floor to ${to}`);
      if (to === countUsableReplicas(settings.scaling)) return adding(`, but its partitions limit the floor to ${to}`);
      return adding(
        `, but ${PREFIX}max-floor limits the floor to ${to === settings.maxFloor ? "" : "the base of "}${to}`,
      );
    case "pool":
      return {
        reason: "pool-budget",
        message: `Pool ${pool?.name}, of ${pool?.budget} GPUs${share}, allows a floor of ${to} and not ${from}. ${why.message}`,
      };
    case "pause":
      return { reason: "paused", message: `${pauseAgainst(pause, to, from)} is set, so the floor stays at ${to}` };
    case "kept":
      return adding(
        `; the floor of ${to} stays until it expires, as forewarm no longer has the record of why it was raised`,
      );
  }
}

/** The decision for a resolved floor. Each step of the resolution replaces or extends the reason of `desired`. */
export function describeDecision(
  desired: Decision,
  resolution: Resolution,
  constraints: LiveConstraints,
  settings: Settings,
): Decision {
  const { floor, wanted, steps, by } = resolution;
  const { reason, message } = steps.reduce<Why>(
    (why, step) => reworded(why, step, resolution, constraints, settings),
    desired,
  );
  return {
    ...desired,
    floor,
    wanted,
    reason,
    message,
    ...(steps.length > 0 && { steps }),
    ...(by && { overrideId: by.override.id }),
  };
}
