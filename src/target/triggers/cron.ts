import { Cron } from "croner";
import { Temporal } from "temporal-polyfill";
import { unlessRefused } from "../value-readers.ts";
import { NotModelled } from "./query.ts";
import type { Metadata } from "./sqs.ts";
import type { CronTrigger } from "./trigger.ts";

/** The highest minute, hour, day, month and weekday. */
const MAXIMA = [59, 23, 31, 12, 6];
/** Quartz and croner have `L`, `W` and `#`, and take Sunday as 7. KEDA's cron does neither. */
const NOT_IN_KEDA = /#|(^|[\s,\d])(L|W|LW)(?=$|[\s,-])|[\s,-]7(,\S*)?$|-(SUN|[Ss]un)/;

function refuse(field: string, what: string): never {
  throw new NotModelled(`its ${field} ${what}`, field);
}

function readPattern(metadata: Metadata, field: string): string {
  const parts = (metadata[field] ?? "").trim().split(/\s+/);
  // KEDA reads N/STEP as N-MAX/STEP.
  const pattern = parts.map((part, index) => part.replace(/(^|,)(\w+)\//g, `$1$2-${MAXIMA[index]}/`)).join(" ");
  if (pattern.length > 200 || parts.length !== 5 || !unlessRefused(() => new Cron(pattern)))
    refuse(field, "is not a cron expression of five fields");
  return NOT_IN_KEDA.test(pattern) ? refuse(field, "uses L, W or #, or has Sunday last where Sunday is 0") : pattern;
}

/** KEDA looks for a file of this name, so case matters and an offset fails. `Local` is UTC in KEDA's image. */
function readZone(name = ""): string {
  if (name === "Local") return "UTC";
  const found = /^[A-Z]/.test(name) && unlessRefused(() => new Temporal.ZonedDateTime(0n, name).timeZoneId);
  return found === name ? name : refuse("timezone", "is not an IANA zone with its exact capitals");
}

/** Throws `NotModelled` for a trigger that KEDA refuses. */
export function readCron(metadata: Metadata): Omit<CronTrigger, "label" | "type"> {
  const [start, end] = [readPattern(metadata, "start"), readPattern(metadata, "end")];
  if (start === end) refuse("start", "and end are the same");
  const timezone = readZone(metadata.timezone?.trim());
  const replicas = Number(metadata.desiredReplicas || Number.NaN);
  if (replicas === 0) refuse("desiredReplicas", "is 0, and a cron trigger cannot scale down");
  if (!(Number.isSafeInteger(replicas) && replicas > 0)) refuse("desiredReplicas", "is not a whole number above 0");
  return { signal: "cron", start, end, timezone, replicas };
}
