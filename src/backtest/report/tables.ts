import { formatDuration } from "../../series/duration.ts";
import type { TextTable } from "../../text/document.ts";
import { formatList, formatNumber, formatShare, signed } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import type { Backtest } from "../backtest.ts";
import { changesSignal } from "../baselines/baselines.ts";
import { type Change, changesBetween } from "../baselines/tuning.ts";
import { POLICY_NAMES, type PolicyName, type PolicyResult } from "../policy.ts";
import { settingName, writeSignalTrigger } from "./advice.ts";
import { unmodelledTriggers } from "./basis.ts";
import { type CostScale, costScale, type Figures, getResult, type ReportOptions } from "./month.ts";
import { splitAdvice } from "./saving.ts";

const POLICY_LABELS: Record<PolicyName, string> = {
  static: "Static fleet for the peak",
  keda: "KEDA as configured",
  "keda-tuned": "KEDA, well tuned",
  "keda-signal": "KEDA on another signal",
  "keda-cron": "KEDA with a cron schedule",
  forewarm: "forewarm",
  "forewarm-tuned": "forewarm, KEDA tuned too",
  slo: "Cheapest for the SLO",
  perfect: "Perfect foresight",
};

export function labelPolicy({ basis, assumed }: Backtest, name: PolicyName): string {
  return name === "keda" && (assumed || basis === "assumed") ? "KEDA as assumed" : POLICY_LABELS[name];
}

type Row = Omit<TextTable["rows"][number], "cells"> & { label: string; result: PolicyResult };

function buildTable(first: string, rows: readonly Row[], cost: CostScale): TextTable {
  return {
    header: [first, cost.title, "Late", "p95 wait", "p99 wait", "Replica-hours", "Cold starts"],
    rows: rows.map(({ label, result, ...rest }) => ({
      ...rest,
      cells: [
        label,
        cost.format(cost.of(result)),
        formatShare(result.lateShare),
        formatDuration(result.p95Wait),
        formatDuration(result.p99Wait),
        formatNumber(result.replicaHours),
        formatNumber(result.coldStarts),
      ],
    })),
  };
}

const PART_LABELS = { tuning: "Tuning KEDA", floors: "forewarm's floors" };

/** The first screen's table: what tuning KEDA saves, what floors save after that, and both together. */
export function splitTable(backtest: Backtest, figures: Figures, options: ReportOptions): TextTable {
  const cost = costScale(backtest, options);
  const [now, after] = [getResult(backtest, figures.now.policy), getResult(backtest, figures.after.policy)];
  // Large figures are printed whole. Each saving is rounded first, so that the parts add up to the headline's figure.
  const round = Math.abs(cost.of(now) - cost.of(after)) >= 100 ? Math.round : Number;
  const savedBy = (result: PolicyResult): number => round(cost.of(now) - cost.of(result));
  const row = (label: string, from: PolicyResult, to: PolicyResult, note = ""): TextTable["rows"][number] => ({
    note,
    cells: [
      label,
      signed(savedBy(to) - savedBy(from), cost.format),
      `${cost.format(cost.of(from))} → ${cost.format(cost.of(to))}`,
      `${formatShare(from.lateShare)} → ${formatShare(to.lateShare)}`,
    ],
  });
  const parts = splitAdvice(backtest, figures)
    .filter(({ from, to }) => from !== to)
    .map(({ name, changes, from, to }) => row(PART_LABELS[name], from, to, formatList(changes)));
  const whole = parts.length === 1 ? [] : [row(figures.advised ? "In all" : "forewarm (not advised)", now, after)];
  return { header: ["", "Saved", cost.title, "Late requests"], rows: [...parts, ...whole] };
}

/** The KEDA settings that a policy changes. The static fleet and perfect foresight use none of them. */
export function listChanges({ settings, kind }: Backtest, name: PolicyName, result: PolicyResult): Change[] {
  return name === "static" || name === "perfect" ? [] : changesBetween(settings, result.settings, kind);
}

/** What sets a policy apart from the manifest. */
function describeChanges(backtest: Backtest, name: PolicyName, result: PolicyResult): string {
  const { slo } = backtest;
  const [field, threshold] = Object.entries(writeSignalTrigger(result.settings)?.metadata ?? {}).at(-1) ?? [];
  const means = slo?.advised === "forewarm" ? `forewarm at late-cost ${result.settings.lateCost}` : "KEDA alone";
  return [
    ...(name === "keda-signal" || (name === "slo" && changesSignal(backtest.settings, result.settings))
      ? [`waiting and running, ${field} ${threshold}`]
      : []),
    ...(name === "static" && slo?.held ? [`${result.settings.base} replicas, to meet the SLO under stress too`] : []),
    ...(name === "slo" ? [means] : []),
    ...listChanges(backtest, name, result).map((change) => `${settingName(change)} ${change.to}`),
  ].join(", ");
}

/** The policies that were run, in the order of the table. */
export function listPolicies({ policies }: Backtest): (readonly [PolicyName, PolicyResult])[] {
  return POLICY_NAMES.flatMap((name) => (policies[name] ? [[name, policies[name]] as const] : []));
}

function policyRows(backtest: Backtest): Row[] {
  return listPolicies(backtest).map(([policy, result]) => ({
    policy,
    result,
    label: labelPolicy(backtest, policy),
    note: describeChanges(backtest, policy, result),
  }));
}

export function policyTable(backtest: Backtest, options: ReportOptions): TextTable {
  return buildTable("Policy", policyRows(backtest), costScale(backtest, options));
}

export function lateCostTable(backtest: Backtest, options: ReportOptions): TextTable {
  const rows = backtest.dial.map((result) => ({ label: `late-cost ${result.settings.lateCost}`, result }));
  const fold = "forewarm across its dial, with KEDA unchanged";
  return { ...buildTable("forewarm's dial", rows, costScale(backtest, options)), fold };
}

/** This manifest, alone and with forewarm, and the static fleet, and then each of the others. */
export function comparedRows(backtest: Backtest): Row[] {
  const own = policyRows(backtest).filter(({ policy = "" }) => ["static", "keda", "forewarm"].includes(policy));
  const others = backtest.compared.map((result) => ({
    label: printable(result.name),
    result,
    note: unmodelledTriggers(result.settings).join(" "),
  }));
  return [...own, ...others];
}

export function comparedTable(backtest: Backtest, options: ReportOptions): TextTable {
  return buildTable("Compared", comparedRows(backtest), costScale(backtest, options));
}
