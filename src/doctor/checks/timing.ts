// Whether replicas are removed sooner than they could be started again.

import { formatDuration } from "../../series/duration.ts";
import { HOUR, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { DEFAULT_BEHAVIOR } from "../../target/scaling.ts";
import type { Code } from "../finding.ts";
import { type Check, type Found, onlyFor, type Subject, scalesToZero, severityBySize } from "../subject.ts";

/** The HPA refuses a longer one. */
const MAX_WINDOW: Seconds = HOUR;

function tooShort(subject: Subject, code: Code, field: string, delay: Seconds, effect: string): Found {
  const { coldStart } = subject.settings;
  const wanted = Math.min(MAX_WINDOW, Math.ceil(coldStart));
  if (delay >= wanted) return [];
  const isMeasured = subject.measuredColdStart !== undefined;
  const isAssumed = !isMeasured && subject.annotations["cold-start"] === undefined;
  const start = `${isMeasured ? "measured " : ""}cold start of ${formatDuration(coldStart)}${isAssumed ? ` that is assumed without ${PREFIX}cold-start` : ""}`;
  const at = field.split(".");
  const message = `${at.at(-1)} is ${formatDuration(delay)}, shorter than the ${start}. ${effect}.`;
  const fix = `Set ${field}: ${wanted}.`;
  return { code, severity: isAssumed ? severityBySize(subject) : "warning", message, fix, at };
}

const shortCooldown: Check = (subject) => {
  if (!scalesToZero(subject)) return [];
  const effect = "A brief lull removes the last replica, and the next request waits for a new one";
  return tooShort(subject, "short-cooldown", "spec.cooldownPeriod", subject.settings.scaling.cooldownPeriod, effect);
};

const shortWindow: Check = (subject) => {
  const { behavior = DEFAULT_BEHAVIOR, maxReplicas } = subject.settings.scaling;
  const { stabilizationWindow, selectPolicy } = behavior.scaleDown;
  if (!subject.behaviorField || selectPolicy === "Disabled" || maxReplicas <= 1) return [];
  const field = `${subject.behaviorField}.scaleDown.stabilizationWindowSeconds`;
  const effect = "The scale-down window lets replicas go in dips that end before they could be started again";
  return tooShort(subject, "short-scale-down-window", field, stabilizationWindow, effect);
};

export const TIMING_CHECKS: readonly Check[] = [onlyFor(["ScaledObject"], shortCooldown), shortWindow];
