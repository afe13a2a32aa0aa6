import type { ApiFlags } from "../../api-client/io/flags.ts";
import { allPages, connect, listPath, show, targetPath } from "../../api-client/io/session.ts";
import { type Change, changeReply, MAX_FACTOR, overridesReply } from "../../api-client/schemas.ts";
import {
  ALL,
  cancelCommand,
  overrideInBrief,
  overrideLines,
  relative,
  scopeName,
} from "../../api-client/status-text.ts";
import { UsageError, warn } from "../../cli/io/errors.ts";
import { parseTimeFlag } from "../../cli/io/history-input.ts";
import { parseNamespaceScope } from "../../floor/override.ts";
import { localDateTime } from "../../series/calendar.ts";
import { type Instant, isoTime, MINUTE, type Seconds } from "../../series/time.ts";
import { replicaCount } from "../../target/annotations.ts";
import { FLOOR_LIFETIME } from "../../target/patch.ts";
import { numberBetween, type ValueReader } from "../../target/value-readers.ts";
import { formatNumber } from "../../text/format.ts";

export interface OverrideFlags extends ApiFlags {
  reason: string;
  for?: Seconds;
  last?: Seconds;
  from?: string;
  to?: string;
  cron?: string;
  timezone?: string;
  idempotencyKey?: string;
}

const WHAT_FOLLOWS: Record<string, string[]> = {
  hold: ["Replicas are started one lead time before the start, or at once if that has passed."],
  suspend: [
    "forewarm changes no minimum meanwhile, so a raised floor stays where it is. It is renewed only under a hold.",
    `Otherwise it expires within ${FLOOR_LIFETIME / MINUTE} minutes. forewarm release --expired, or its CronJob, may then return it to the base.`,
    "forewarm release does so at once, unless the actuator is metric.",
  ],
  exclude: ["The model is fitted again without that range."],
};

/** A namespace may also be written as the API has it, `media/*`, which is the only way to name one called "all". */
function overridesPath(scope: string): string {
  if (scope === ALL) return "/v1/suspensions";
  const namespace = scope.includes("/") ? parseNamespaceScope(scope) : scope;
  return `${namespace === undefined ? targetPath(scope) : listPath(namespace)}/overrides`;
}

function argument(name: string, text: string, reader: ValueReader<number>): number {
  const value = reader.read(text);
  if (value === undefined) throw new UsageError(`The ${name} must be ${reader.expects}, such as ${reader.example}`);
  return value;
}

/** A duration is sent as a duration, so that the server measures it from its own clock. */
function parseTiming({ from, to, for: duration, timezone = "UTC" }: OverrideFlags): object {
  if ((to === undefined) === (duration === undefined)) {
    throw new UsageError("Every override has an end: give either --for, such as --for 2h, or --to");
  }
  const time = (name: string, text: string | undefined): string | undefined =>
    text === undefined ? undefined : isoTime(parseTimeFlag(name, text, timezone));
  return { from: time("from", from), to: time("to", to), duration: duration && Math.round(duration) };
}

function parseRecurringTiming(flags: OverrideFlags): object {
  const { cron, timezone, for: duration, to } = flags;
  if (cron === undefined) return parseTiming(flags);
  if (!timezone || !duration || !to) {
    throw new UsageError("--cron needs --timezone, --for (how long each time) and --to (when it stops recurring)");
  }
  return {
    ...parseTiming({ ...flags, for: undefined }),
    recurrence: { cron, timezone, duration: Math.round(duration) },
  };
}

function scheduleLines({ override, schedule }: Change, zone: string): string[] {
  if (!schedule) return [];
  const { next, count, hours, replicaHours } = schedule;
  const weekday = new Intl.DateTimeFormat("en", { weekday: "short", timeZone: zone });
  const asked = `${formatNumber(replicaHours ?? 0)} replica-hours`;
  const estimate =
    replicaHours === undefined
      ? "no forecast to count replica-hours from"
      : `about ${asked}, if demand is as forecast for the next two days`;
  return [
    ...next.map((at, i) => `  ${i === 0 ? "next" : "    "}  ${weekday.format(at * 1000)} ${localDateTime(at, zone)}`),
    `  total ${count === 1 ? "once" : `${count} times`}, ${formatNumber(hours)} h: ${override.kind === "hold" ? asked : estimate}`,
  ];
}

function changeLines(change: Change, zone: string): string[] {
  const { now, override, changed, applies } = change;
  const { id, kind, state, from, to } = override;
  const what = `${id} on ${scopeName(override)}: ${overrideInBrief(override)}`;
  const tick = applies === "now" ? "A tick has been started." : "It is stored, and applies at the next tick.";
  if (state === "cancelled") return changed ? [`Cancelled ${what}`, tick] : [`Already cancelled: ${what}`];
  const when = (time: Instant): string => `${localDateTime(time, zone)} ${zone} (${relative(time, now)})`;
  return [
    `${changed ? "Created" : "Already created:"} ${what}`,
    `  from  ${when(from)}`,
    `  to    ${when(to)}`,
    ...scheduleLines(change, zone),
    ...(changed ? [tick] : []),
    ...(WHAT_FOLLOWS[kind] ?? []),
    `To undo: ${cancelCommand(override)}`,
  ];
}

function showChange(change: Change, flags: OverrideFlags): void {
  show(flags, changeReply, change, changeLines(change, flags.timezone ?? "UTC"));
  change.warnings.forEach(warn);
}

async function create(path: string, fields: object, flags: OverrideFlags): Promise<void> {
  const { reason, idempotencyKey } = flags;
  const client = await connect(flags);
  showChange(await client({ method: "POST", path, body: { ...fields, reason }, idempotencyKey }, changeReply), flags);
}

export function hold(target: string, count: string, flags: OverrideFlags): Promise<void> {
  const replicas = argument("replicas", count, replicaCount("20"));
  const timing = parseRecurringTiming(flags);
  return create(`${targetPath(target)}/overrides`, { kind: "hold", replicas, ...timing }, flags);
}

export function scale(target: string, times: string, flags: OverrideFlags): Promise<void> {
  const factor = argument("factor", times, numberBetween(0, MAX_FACTOR, "2.5"));
  if (target === ALL) throw new UsageError("A factor is for one target or one namespace, not for all");
  return create(overridesPath(target), { kind: "scale", factor, ...parseRecurringTiming(flags) }, flags);
}

export function suspend(target: string, flags: OverrideFlags): Promise<void> {
  return create(overridesPath(target), { kind: "suspend", ...parseTiming(flags) }, flags);
}

export function exclude(target: string, flags: OverrideFlags): Promise<void> {
  if (!flags.last && !flags.from) throw new UsageError("Give the range: --last, such as --last 3h, or --from and --to");
  const timing = flags.last ? { duration: Math.round(flags.last) } : parseTiming(flags);
  return create(`${targetPath(target)}/overrides`, { kind: "exclude", ...timing }, flags);
}

export async function list(scope: string | undefined, flags: OverrideFlags): Promise<void> {
  const path = `${scope?.includes("/") ? targetPath(scope) : listPath(scope === ALL ? undefined : scope)}/overrides`;
  const pages = await allPages(await connect(flags), path, overridesReply);
  const overrides = pages.flatMap((page) => page.overrides);
  const lines = overrides.length > 0 ? overrideLines(overrides, flags.timezone ?? "UTC") : ["No overrides."];
  show(flags, overridesReply, { now: pages[0].now, overrides }, lines);
}

export async function cancel(target: string, id: string, flags: OverrideFlags): Promise<void> {
  if (!/^[0-9a-z]+$/.test(id)) throw new UsageError("The id must be one that forewarm override list shows");
  const path = `${overridesPath(target)}/${id}`;
  const client = await connect(flags);
  showChange(await client({ method: "DELETE", path }, changeReply), flags);
}
