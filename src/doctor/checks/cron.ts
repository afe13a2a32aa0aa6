import { restingMinimum } from "../../target/minimum.ts";
import type { CronTrigger } from "../../target/triggers/trigger.ts";
import type { Problem } from "../finding.ts";
import { type Check, forEachTrigger, type Subject } from "../subject.ts";

const HOW_IT_WORKS = "Set the minimum to what the quiet hours need, and let a cron trigger cover the busy hours.";
/** Quartz has `L`, `W` and `#`, and takes Sunday as 7. KEDA's cron does neither. */
const NOT_IN_KEDA = /#|(^|[\s,\d])(L|W|LW)(?=$|[\s,-])|[\s,-]7(,\S*)?$|-(SUN|[Ss]un)/;

function invalid(field: string, what: string, fix: string): Problem {
  return {
    code: "invalid-cron",
    message: `${what}, so KEDA refuses it.`,
    fix,
    at: ["metadata", field],
  };
}

function ineffective(field: string, message: string, fix: string): Problem {
  return { code: "ineffective-cron", message, fix, at: ["metadata", field] };
}

function checkTimes(title: string, { start, end }: CronTrigger): Problem[] {
  return Object.entries({ start, end }).flatMap(([field, pattern]) => {
    const which = `The ${field} of ${title}, ${JSON.stringify(pattern)},`;
    if (NOT_IN_KEDA.test(pattern))
      return [invalid(field, `${which} uses L, W or #, or has Sunday last`, "List the days. Sunday is 0.")];
    if (!pattern.startsWith("* ")) return [];
    const message = `${which} comes again every minute, so the window is not the one that it seems.`;
    return [ineffective(field, message, `Name one minute, as in "0${pattern.slice(1)}".`)];
  });
}

/** KEDA is inside the window whenever the next end comes before the next start. */
function checkDays(title: string, { start, end }: CronTrigger): Problem[] {
  const [starts, ends] = [start, end].map((pattern) => pattern.split(/\s+/).slice(2).join(" "));
  if (ends !== "* * *" || /^[*?] \* ([*?]|0-6|SUN-SAT)$/i.test(starts ?? "")) return [];
  const message = `As ${title} ends every day but starts only on some, KEDA holds its replicas through the days between too.`;
  return [ineffective("end", message, "Give end the days on which a window really ends.")];
}

function checkReplicas(title: string, { replicas }: CronTrigger, subject: Subject): Problem[] {
  const [field, asks] = ["desiredReplicas", `${title} asks for ${replicas}`];
  if (replicas === 0)
    return [invalid(field, `The desiredReplicas of ${title} is 0, and a cron trigger cannot scale down`, HOW_IT_WORKS)];
  if (!Number.isInteger(replicas)) return [invalid(field, `The desiredReplicas of ${title} is not whole`, "Round it.")];
  const { maxReplicas, idleReplicas } = subject.settings.scaling;
  const { min, max } = subject.limits;
  const least = restingMinimum(subject);
  if (subject.formula) return [];
  if (replicas > maxReplicas && maxReplicas > 0) {
    const message = `The ${max.name} is ${maxReplicas}, but ${asks}, and will not get them.`;
    return [ineffective(field, message, `Raise ${max.name}.`)];
  }
  // With an idle count it wakes the workload, and a ScaledJob adds its Jobs to the minimum.
  if (replicas > least || idleReplicas !== undefined || subject.kind.name === "ScaledJob") return [];
  const message = `A cron trigger cannot take the fleet below ${min.name}, which is ${least}. As ${asks}, it does nothing.`;
  return [ineffective(field, message, HOW_IT_WORKS)];
}

const checkCron = forEachTrigger(({ type, title, metricType, read }, subject) => {
  if (type !== "cron") return [];
  if (read.signal === "unknown") {
    const { field = "start" } = read;
    const fix =
      'Give it a start and a different end, such as "0 8 * * 1-5", a timezone such as Europe/Berlin, and desiredReplicas.';
    return [invalid(field, `In ${title}, ${read.why}`, fix)];
  }
  if (read.signal !== "cron") return [];
  const problems = [...checkTimes(title, read), ...checkDays(title, read), ...checkReplicas(title, read, subject)];
  if (metricType !== "Value" || read.replicas <= 1 || subject.formula) return problems;
  const message = `With metricType: Value, ${title} multiplies the fleet by ${read.replicas} again and again, up to its maximum.`;
  return [
    ...problems,
    { code: "runaway-trigger", severity: "error", message, fix: "Remove metricType.", at: ["metricType"] },
  ];
});

export const CRON_CHECKS: readonly Check[] = [checkCron];
