import { writeFile } from "node:fs/promises";
import type { ApiClient } from "../../api-client/io/client.ts";
import type { ApiFlags } from "../../api-client/io/flags.ts";
import { allPages, connect, listPath, targetPath } from "../../api-client/io/session.ts";
import { targetsReply } from "../../api-client/schemas.ts";
import { UsageError } from "../../cli/io/errors.ts";
import { parseTimeFlag } from "../../cli/io/history-input.ts";
import { progressBar } from "../../cli/io/progress.ts";
import { checkReportPath } from "../../cli/io/report-path.ts";
import { groupBy } from "../../series/statistics.ts";
import { alignDown, DAY, type Instant, isoTime, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import { RECORD_SPAN, SAVINGS_SPAN } from "../../status/status.ts";
import type { TargetId } from "../../target/target-id.ts";
import { wholeDaysIn } from "../day-store.ts";
import type { TargetRecord } from "../record.ts";
import { savingsListReply, savingsReply } from "../record-reply.ts";
import { detailSavings, type SavingsReport, savingsJson } from "../report/details.ts";
import { inOrder } from "../report/words.ts";
import { explainNoSavings, LEAD_IN, type Tally, tallyRecords } from "../tally.ts";
import { fetchRecord } from "./fetch-record.ts";
import { renderSavingsPage, renderSavingsText } from "./output.tsx";

interface Flags extends ApiFlags {
  last: Seconds;
  from?: string;
  to?: string;
  price?: number;
  report?: string;
}

const toQuery = ({ from, to }: TimeRange): Record<string, string> => ({ from: isoTime(from), to: isoTime(to) });

/** Only daily totals outlive the record, so a period that reaches further back must start at midnight. */
function chooseRange(flags: Flags, now: Instant): TimeRange {
  const parse = (name: "from" | "to"): Instant | undefined => {
    const text = flags[name];
    const time = text === undefined ? undefined : alignDown(parseTimeFlag(name, text, "UTC"), MINUTE);
    if (time === undefined || time >= now - RECORD_SPAN || time % DAY === 0) return time;
    throw new UsageError(
      `--${name} must be a midnight in UTC, since only daily totals are kept for over ${RECORD_SPAN / DAY} days`,
    );
  };
  const to = Math.min(parse("to") ?? now, alignDown(now, MINUTE));
  const asked = { from: parse("from") ?? to - flags.last, to };
  const from = asked.from < now - RECORD_SPAN ? wholeDaysIn(asked).from : asked.from;
  if (from >= to) throw new UsageError("--from must be in the past, and before --to");
  if (from < now - SAVINGS_SPAN)
    throw new UsageError(`savings are kept for ${SAVINGS_SPAN / DAY} days, and the period starts earlier`);
  return { from, to };
}

/** The period by the server's clock, and the targets that ran in it or run now. Those that share a reservation are one group. */
async function listGroups(
  client: ApiClient,
  scope: string | undefined,
  flags: Flags,
): Promise<[TimeRange, TargetId[][]]> {
  if (scope?.includes("/")) {
    const { now } = await client({ method: "GET", path: `${targetPath(scope)}/savings` }, savingsReply);
    return [chooseRange(flags, now), [[scope]]];
  }
  const present = await allPages(client, `${listPath(scope)}/targets`, targetsReply);
  const range = chooseRange(flags, present[0].now);
  const ran = await allPages(client, `${listPath(scope)}/savings`, savingsListReply, toQuery(range));
  const pools = new Map<TargetId, string | undefined>([
    ...present.flatMap(({ targets }) => targets.map(({ target }) => [target, undefined] as const)),
    ...ran.flatMap(({ targets }) => targets.map(({ target, pool }) => [target, pool] as const)),
  ]);
  const groups = groupBy([...pools.keys()], (target) => pools.get(target) ?? target);
  return [range, [...groups.values()]];
}

interface Fetched {
  target: TargetId;
  days: Tally[];
  /** What lies before and after the totalled days. */
  rest: { record: TargetRecord; range: TimeRange }[];
}

async function fetchTarget(client: ApiClient, target: TargetId, range: TimeRange): Promise<Fetched> {
  const request = { method: "GET", path: `${targetPath(target)}/savings`, query: toQuery(range) } as const;
  const { days, totalledTo = range.from, now } = await client(request, savingsReply);
  const whole = wholeDaysIn({ from: range.from, to: Math.min(range.to, totalledTo) });
  const parts =
    whole.from < whole.to
      ? [
          { ...range, to: whole.from },
          { ...range, from: whole.to },
        ]
      : [range];
  const rest = parts.map(async (part) => {
    const from = Math.max(part.from - LEAD_IN, now - RECORD_SPAN);
    if (Math.max(from, part.from) >= part.to) return [];
    return { record: await fetchRecord(client, target, { ...part, from }), range: part };
  });
  return { target, days, rest: (await Promise.all(rest)).flat() };
}

export async function showSavings(scope: string | undefined, flags: Flags): Promise<void> {
  if (flags.report !== undefined) await checkReportPath(flags.report, []);
  const client = await connect(flags);
  const [range, groups] = await listGroups(client, scope, flags);
  const report: SavingsReport = { scope, range, savings: [], skipped: [] };
  const bar = progressBar("Simulating");
  for (const [index, group] of groups.entries()) {
    bar.show(index / groups.length);
    const members: Fetched[] = [];
    for (const target of group) members.push(await fetchTarget(client, target, range));
    const tallied = tallyRecords(members.flatMap(({ rest }) => rest));
    for (const { target, days, rest } of members) {
      const tallies = [...days, ...tallied.splice(0, rest.length).flat()].sort((a, b) => a.from - b.from);
      const savings = detailSavings(target, tallies, range, flags.price);
      report.savings.push(...savings);
      const record = rest.findLast((part) => part.record.setups.length > 0)?.record;
      const why = record ? explainNoSavings(record) : "less than an hour of this period counts";
      if (savings.length === 0) report.skipped.push({ target, why });
    }
  }
  bar.clear();
  report.savings = inOrder(report.savings);
  if (flags.report !== undefined) {
    await writeFile(flags.report, renderSavingsPage(report));
    console.error(`Wrote ${flags.report}.`);
  }
  console.log(flags.json ? savingsJson(report) : renderSavingsText(report));
}
