import { writeFile } from "node:fs/promises";
import type { ApiClient } from "../../api-client/io/client.ts";
import type { ApiFlags } from "../../api-client/io/flags.ts";
import { allPages, connect, listPath } from "../../api-client/io/session.ts";
import { targetsReply } from "../../api-client/schemas.ts";
import { progressBar } from "../../cli/io/progress.ts";
import { checkReportPath } from "../../cli/io/report-path.ts";
import { alignDown, type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import { printable } from "../../text/printable.ts";
import type { TargetRecord } from "../record.ts";
import { type DetailedSavings, type SavingsReport, savingsJson, savingsLines } from "../report/text.ts";
import { inOrder } from "../report/words.ts";
import { computeSavings, explainNoSavings } from "../savings.ts";
import { summarizeSavings } from "../summary.ts";
import { fetchRecord } from "./fetch-record.ts";
import { renderSavingsPage } from "./page.tsx";

interface Flags extends ApiFlags {
  last: Seconds;
  price?: number;
  report?: string;
}

/** The targets of a scope, and the server's clock. A target that is named is not looked up, since it may have opted out. */
async function targetsIn(client: ApiClient, scope: string | undefined): Promise<{ now: Instant; ids: TargetId[] }> {
  if (scope?.includes("/")) return { now: (await fetchRecord(client, scope)).now, ids: [scope] };
  const pages = await allPages(client, `${listPath(scope)}/targets`, targetsReply);
  return { now: pages[0].now, ids: pages.flatMap(({ targets }) => targets.map(({ target }) => target)) };
}

function detailSavings(target: TargetId, record: TargetRecord, price: number | undefined): DetailedSavings[] {
  const latest = record.setups.at(-1);
  const timezone = latest?.settings.timezone ?? "UTC";
  return computeSavings(record, latest?.price ?? price).map((savings) => {
    const { missedPeaks, days } = savings;
    return { target, ...summarizeSavings(savings), timezone, missedPeaks, days };
  });
}

export async function showSavings(scope: string | undefined, flags: Flags): Promise<void> {
  if (flags.report !== undefined) await checkReportPath(flags.report, []);
  const client = await connect(flags);
  const { now, ids } = await targetsIn(client, scope);
  const to = alignDown(now, MINUTE);
  const report: SavingsReport = { scope, range: { from: to - flags.last, to }, savings: [], skipped: [] };
  const bar = progressBar("Simulating");
  for (const [index, target] of ids.entries()) {
    bar.show(index / ids.length);
    const record = await fetchRecord(client, target, report.range);
    const savings = detailSavings(target, record, flags.price);
    report.savings.push(...savings);
    if (savings.length === 0) report.skipped.push({ target, why: explainNoSavings(record) });
  }
  bar.clear();
  report.savings = inOrder(report.savings);
  if (flags.report !== undefined) {
    await writeFile(flags.report, renderSavingsPage(report));
    console.error(`Wrote ${flags.report}.`);
  }
  console.log(flags.json ? savingsJson(report) : savingsLines(report).map(printable).join("\n"));
}
