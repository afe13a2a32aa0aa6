import { localClock, localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import type { Seconds } from "../../series/time.ts";
import type { TextTable } from "../../text/document.ts";
import { formatList, formatShare } from "../../text/format.ts";
import type { Backtest } from "../backtest.ts";
import type { PolicyResult } from "../policy.ts";
import { SLOWDOWN, SURGE } from "../what-if/fault-scenarios.ts";
import type { FaultName } from "../what-if/names.ts";
import { BOTH, type Side, type WhatIf } from "../what-if/what-if.ts";
import { unmodelledTriggers } from "./basis.ts";
import { costScale, firmPrice, monthly, type ReportOptions, toDollars } from "./month.ts";
import { labelPolicy } from "./tables.ts";

const WRONG: Record<FaultName, string> = {
  "metrics-down": "Neither the triggers nor forewarm can read any metric",
  "no-nodes": "No new pod gets a node",
  "slow-start": `New pods take ${SLOWDOWN} times as long to start`,
  surge: `The peak is ${SURGE} times as high`,
  "no-show": "The peak does not come",
  "forewarm-down": "forewarm makes no decision",
};

interface WhatIfText {
  /** What was changed. */
  premise: string;
  table: TextTable;
  conclusion: string;
}

function formatRecovery(recovery: Seconds): string {
  return recovery === 0 ? "no harm" : Number.isFinite(recovery) ? formatDuration(recovery) : "not that day";
}

type Cells = (policy: Side) => string[];

/** A row for KEDA alone and one for forewarm: the late share and the `cost`, each beside the usual one. */
function tabulate(
  backtest: Backtest,
  { results, usual }: WhatIf,
  cost: (result: PolicyResult) => string,
  more?: Cells,
): TextTable["rows"] {
  return BOTH.map((policy) => {
    const pair = [results[policy], usual[policy]];
    const late = pair.map(({ lateShare }) => formatShare(lateShare));
    return { policy, cells: [labelPolicy(backtest, policy), ...late, ...pair.map(cost), ...(more?.(policy) ?? [])] };
  });
}

function describeFault(backtest: Backtest, whatIf: WhatIf, wrong: string, options: ReportOptions): WhatIfText {
  const { name, during, results, recovery, mitigation } = whatIf;
  const { timezone } = backtest.settings;
  const { perHour, format, describe } = costScale(backtest, options);
  const costTitle = firmPrice(backtest, options) === undefined ? "Replica-hours" : "Cost";
  const cost = ({ billedHours }: PolicyResult): string => format(billedHours * perHour);
  const mitigated = (policy: Side): string => {
    const { lateShare, billedHours } = (mitigation?.results ?? results)[policy];
    return `${formatShare(lateShare)} late for ${describe(billedHours * perHour)} with ${policy === "keda" ? "KEDA alone" : policy}`;
  };
  return {
    premise: `${wrong}, from ${localDateTime(during.from, timezone)} to ${localClock(during.to, timezone)}.`,
    table: {
      header: ["That day", "Late", "Usually", costTitle, "Usually", "Time to recover"],
      rows: tabulate(backtest, whatIf, cost, (policy) => [formatRecovery(recovery?.[policy] ?? 0)]),
    },
    conclusion: mitigation
      ? `What would have helped: ${mitigation.setting}. That gives ${formatList(mitigation.helps.map(mitigated))}.`
      : BOTH.some((policy) => recovery?.[policy] || name === "no-show")
        ? "No setting that was tried would have been worth its cost."
        : "It made no more requests late than chance does, so no setting is needed.",
  };
}

/** What cached weights save in a month, in dollars. Undefined unless both the load and KEDA's settings are known. */
export function cacheSaving(
  backtest: Backtest,
  { usual, results, modelLoad }: WhatIf,
  policy: Side,
  options: ReportOptions,
): number | undefined {
  const price = modelLoad?.assumed === false ? firmPrice(backtest, options) : undefined;
  return toDollars(monthly(backtest, usual[policy].billedHours - results[policy].billedHours), price);
}

function describeCache(backtest: Backtest, whatIf: WhatIf, options: ReportOptions): WhatIfText {
  const { usual, results, modelLoad } = whatIf;
  const { before = 0, after = 0, assumed = true } = modelLoad ?? {};
  const scale = costScale(backtest, assumed ? { ...options, price: undefined } : options);
  const [alone, helped] = BOTH.map((policy) => {
    const saved = scale.of(usual[policy]) - scale.of(results[policy]);
    return `${saved < 0 ? "adds" : "saves"} ${scale.describe(Math.abs(saved))} a month`;
  });
  const doubt = assumed
    ? " The load is assumed to be half of the cold start, so no dollars are given: see --model-load."
    : "";
  return {
    premise: `The model loads in ${formatDuration(after)} instead of ${formatDuration(before)}, on every scored day.${doubt}`,
    table: {
      header: ["Cached", "Late", "Today", scale.title, "Today"],
      rows: tabulate(backtest, whatIf, (result) => scale.format(scale.of(result))),
    },
    conclusion: `It ${alone} with KEDA alone, and ${helped} with forewarm.`,
  };
}

export function describeWhatIf(backtest: Backtest, whatIf: WhatIf, options: ReportOptions): WhatIfText {
  const { name } = whatIf;
  const text =
    name === "cached-weights"
      ? describeCache(backtest, whatIf, options)
      : describeFault(backtest, whatIf, WRONG[name], options);
  return { ...text, premise: [text.premise, ...unmodelledTriggers(backtest.settings)].join(" ") };
}
