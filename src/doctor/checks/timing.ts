import { formatDuration } from "../../series/duration.ts";
import { HOUR, type Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { DEFAULT_BEHAVIOR } from "../../target/scaling.ts";
import type { Severity } from "../finding.ts";
import { type Check, onlyFor, type Subject, scalesToZero, severityBySize } from "../subject.ts";

/** The HPA refuses a longer one. */
const MAX_WINDOW: Seconds = HOUR;

function describeColdStart(subject: Subject): { words: string; severity: Severity } {
  const time = formatDuration(subject.settings.coldStart);
  if (subject.measuredColdStart !== undefined)
    return { words: `the measured cold start of ${time}`, severity: "warning" };
  if (subject.annotations["cold-start"] !== undefined)
    return { words: `the cold start of ${time}`, severity: "warning" };
  return {
    words: `the cold start of ${time} that is assumed without ${PREFIX}cold-start`,
    severity: severityBySize(subject),
  };
}

const shortCooldown: Check = (subject) => {
  const { coldStart, scaling } = subject.settings;
  if (!scalesToZero(subject) || scaling.cooldownPeriod >= coldStart) return [];
  const { words, severity } = describeColdStart(subject);
  return {
    code: "short-cooldown",
    severity,
    message:
      `cooldownPeriod is ${formatDuration(scaling.cooldownPeriod)}, shorter than ${words}. ` +
      "A brief lull removes the last replica, and the next request waits for a new one.",
    fix: `Set cooldownPeriod: ${Math.ceil(coldStart)} or more.`,
    at: ["spec", "cooldownPeriod"],
  };
};

const shortWindow: Check = (subject) => {
  const { coldStart, scaling } = subject.settings;
  const { behaviorField } = subject;
  const { stabilizationWindow, selectPolicy } = (scaling.behavior ?? DEFAULT_BEHAVIOR).scaleDown;
  const wanted = Math.min(MAX_WINDOW, Math.ceil(coldStart));
  if (!behaviorField || stabilizationWindow >= wanted || selectPolicy === "Disabled" || scaling.maxReplicas <= 1)
    return [];
  const { words, severity } = describeColdStart(subject);
  const field = `${behaviorField}.scaleDown.stabilizationWindowSeconds`;
  return {
    code: "short-scale-down-window",
    severity,
    message:
      `The scale-down stabilization window is ${formatDuration(stabilizationWindow)}, shorter than ${words}. ` +
      "Replicas are removed in dips that end before they could be started again.",
    fix: `Set ${field}: ${wanted}.`,
    at: field.split("."),
  };
};

export const TIMING_CHECKS: readonly Check[] = [onlyFor(["ScaledObject"], shortCooldown), shortWindow];
