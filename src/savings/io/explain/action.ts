import type { ApiFlags } from "../../../api-client/io/flags.ts";
import { connect, targetPath } from "../../../api-client/io/session.ts";
import { decisionsReply } from "../../../api-client/schemas.ts";
import { UsageError } from "../../../cli/io/errors.ts";
import { parseTimeFlag } from "../../../cli/io/history-input.ts";
import { fromWallTime, localDateTime, wallTime } from "../../../series/calendar.ts";
import { parseDuration } from "../../../series/duration.ts";
import { alignDown, DAY, HOUR, type Instant, isoTime, MINUTE, type Seconds } from "../../../series/time.ts";
import { RECORD_SPAN } from "../../../status/status.ts";
import { printable } from "../../../text/printable.ts";
import { findIncident, REACH } from "../../incident.ts";
import { incidentJson, incidentLines } from "../../report/incident.ts";
import { segmentAround } from "../../segments.ts";
import { explainNoSavings } from "../../tally.ts";
import { fetchRecord } from "../fetch-record.ts";

/** Either side of the time: room for the longest lead time before a peak, and for a long wait after it. */
const CONTEXT: Seconds = REACH + 3 * HOUR;

interface Flags extends ApiFlags {
  at: string;
  timezone?: string;
}

function parseAtFlag(text: string, now: Instant, timezone: string): Instant {
  const ago = parseDuration(/^(.+) ago$/.exec(text)?.[1] ?? "");
  if (ago !== undefined) return now - ago;
  if (/^\d{4}/.test(text)) return parseTimeFlag("at", text, timezone);
  const [, hours, minutes] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(text) ?? [];
  if (!hours) throw new UsageError('--at must be a time such as 09:00, "2026-03-01 09:00" or "2h ago"');
  const wall = alignDown(wallTime(now, timezone), DAY) + Number(hours) * HOUR + Number(minutes) * MINUTE;
  return fromWallTime(fromWallTime(wall, timezone) > now ? wall - DAY : wall, timezone);
}

export async function explain(target: string, flags: Flags): Promise<void> {
  const path = targetPath(target);
  const client = await connect(flags);
  const { now, setups } = await fetchRecord(client, target);
  const timezone = flags.timezone ?? setups.at(-1)?.settings.timezone ?? "UTC";
  const asked = parseAtFlag(flags.at.trim(), now, timezone);
  const when = `${localDateTime(Math.max(0, asked), timezone)} ${timezone}`;
  if (asked > now) throw new UsageError(`--at: ${when} is yet to come. forewarm status ${target} shows the plan`);
  if (asked < now - RECORD_SPAN)
    throw new UsageError(`--at: the record keeps ${RECORD_SPAN / DAY} days, and ${when} is before that`);

  const record = await fetchRecord(client, target, { from: asked - CONTEXT, to: asked + CONTEXT });
  const segment = segmentAround(record, asked);
  const incident = segment && findIncident(segment, asked);
  if (!incident) {
    const why = segment ? "no demand was recorded within half an hour of it" : explainNoSavings(record);
    throw new Error(`${target} at ${when} cannot be explained: ${why}`);
  }
  const query = { to: isoTime(incident.decidedAt + MINUTE), limit: "1" };
  const { decisions } = await client({ method: "GET", path: `${path}/decisions`, query }, decisionsReply);
  const explanation = { target, timezone, segment, incident, decision: decisions[0] };
  console.log(flags.json ? incidentJson(explanation) : incidentLines(explanation).map(printable).join("\n"));
}
