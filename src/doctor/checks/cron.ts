import { restingMinimum } from "../../target/minimum.ts";
import type { CronTrigger } from "../../target/triggers/trigger.ts";
import type { Problem } from "../finding.ts";
import { type Check, type Found, forEachTrigger, type Subject } from "../subject.ts";

const HOW_IT_WORKS = "Set the minimum to what the quiet hours need, and let a cron trigger cover the busy hours.";
const HOW_TO_WRITE =
  'Give it a start and a different end, such as "0 8 * * 1-5", and a timezone such as Europe/Berlin.';

function ineffective(field: string, message: string, fix: string): Problem {
  return { code: "ineffective-cron", message, fix, at: ["metadata", field] };
}

function checkMinutes(title: string, { start, end }: CronTrigger): Problem[] {
  return Object.entries({ start, end }).flatMap(([field, pattern]) => {
    if (!pattern.startsWith("* ")) return [];
    const message = `The ${field} of ${title}, "${pattern}", comes again every minute, so the window is not the one that it seems.`;
    return ineffective(field, message, `Name one minute, as in "0${pattern.slice(1)}".`);
  });
}

/** KEDA is inside the window whenever the next end comes before the next start. */
function checkDays(title: string, { start, end }: CronTrigger): Found {
  const [starts, ends] = [start, end].map((pattern) => pattern.split(/\s+/).slice(2).join(" "));
  if (ends !== "* * *" || /^[*?] \* ([*?]|0-6|SUN-SAT)$/i.test(starts ?? "")) return [];
  const message = `As ${title} ends every day but starts only on some, KEDA holds its replicas through the days between too.`;
  return ineffective("end", message, "Give end the days on which a window really ends.");
}

function checkReplicas(title: string, { replicas }: CronTrigger, subject: Subject): Found {
  const [field, asks] = ["desiredReplicas", `${title} asks for ${replicas}`];
  const { maxReplicas, idleReplicas, runsJobs } = subject.settings.scaling;
  const { min, max } = subject.limits;
  const least = restingMinimum(subject);
  if (subject.formula) return [];
  if (replicas > maxReplicas && maxReplicas > 0) {
    const message = `The ${max.name} is ${maxReplicas}, but ${asks}, and will not get them.`;
    return ineffective(field, message, `Raise ${max.name}.`);
  }
  // With an idle count it wakes the workload, and a ScaledJob adds its Jobs to the minimum.
  if (replicas > least || idleReplicas !== undefined || runsJobs) return [];
  const message = `A cron trigger cannot take the fleet below ${min.name}, which is ${least}. As ${asks}, it does nothing.`;
  return ineffective(field, message, HOW_IT_WORKS);
}

const badCron = forEachTrigger(({ title, read }, subject) => {
  if (read.signal === "cron")
    return [checkMinutes(title, read), checkDays(title, read), checkReplicas(title, read, subject)].flat();
  if (read.signal !== "unknown" || !read.field) return [];
  const message = `In ${title}, ${read.why}, so KEDA refuses it.`;
  const fix = read.field === "desiredReplicas" ? HOW_IT_WORKS : HOW_TO_WRITE;
  return { code: "invalid-cron", message, fix, at: ["metadata", read.field] };
});

const multipliedCron = forEachTrigger(({ title, metricType, read }, { formula }) => {
  if (read.signal !== "cron" || metricType !== "Value" || read.replicas <= 1 || formula) return [];
  const message = `With metricType: Value, ${title} multiplies the fleet by ${read.replicas} again and again, up to its maximum.`;
  return { code: "runaway-trigger", severity: "error", message, fix: "Remove metricType.", at: ["metricType"] };
});

export const CRON_CHECKS: readonly Check[] = [badCron, multipliedCron];
