import { formatDuration } from "../../series/duration.ts";
import { sum } from "../../series/statistics.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { TextTable } from "../../text/document.ts";
import { counted, formatMoney, formatNumber, formatShare, signed } from "../../text/format.ts";
import type { Backtest } from "../backtest.ts";
import { isFirm } from "../basis.ts";
import { listBasisDoubts, unmodelledTriggers } from "./basis.ts";
import { type BacktestSummary, isDearerThanStatic, summarizeBacktest } from "./summary.ts";

/** One target's backtest, in the figures that its own report leads with. A month is 30 days. */
export interface Ranked
  extends Pick<BacktestSummary, "action" | "basis" | "now" | "after" | "monthlySaving" | "headline"> {
  target: TargetId;
  verdict: BacktestSummary["code"];
  /** What following the advice saves, like `monthlySaving`: below zero when it costs more, and 0 with no advice. */
  monthlyHoursSaved: number;
  /** What it frees within a reservation, which is no part of the saving. */
  monthlyHoursReserved?: number;
  /** What was measured, assumed or doubted while its input was read. */
  notes: string[];
  /** The path of its page, from the fleet's. */
  report?: string | undefined;
}

export interface Skipped {
  /** A target, or a file that led to none. */
  name: string;
  why: string;
}

export interface Ranking {
  /** The folder, or the cluster. */
  name: string;
  targets: Ranked[];
  skipped: Skipped[];
}

/** The caveats that the ranking repeats, for a reader who never opens the target's own report. */
function listDoubts(backtest: Backtest): string[] {
  const { settings, assumedColdStart } = backtest;
  return [
    ...listBasisDoubts(backtest),
    ...unmodelledTriggers(settings),
    ...(assumedColdStart ? [`Its cold start is assumed to be ${formatDuration(settings.coldStart)}.`] : []),
    ...(isDearerThanStatic(backtest)
      ? ["It comes out dearer now than a static fleet for its peak. Check its real replicas before you quote a saving."]
      : []),
  ];
}

export function rankTarget(target: TargetId, backtest: Backtest, price: number | undefined, notes: string[]): Ranked {
  const summary = summarizeBacktest(backtest, { name: target, price });
  const { code: verdict, action, basis, now, monthlySaving, headline } = summary;
  const after = summary.advised ? summary.after : now;
  const figures = { monthlySaving, monthlyHoursSaved: now.monthlyHours - after.monthlyHours, now, after };
  return { target, verdict, action, basis, ...figures, headline, notes: [...notes, ...listDoubts(backtest)] };
}

/** By dollars. Those with none follow, by replica-hours. */
export function byGain(a: Ranked, b: Ranked): number {
  const hasNone = ({ monthlySaving }: Ranked): number => Number(monthlySaving === undefined);
  return (
    hasNone(a) - hasNone(b) ||
    (b.monthlySaving ?? 0) - (a.monthlySaving ?? 0) ||
    b.monthlyHoursSaved - a.monthlyHoursSaved ||
    (a.target < b.target ? -1 : 1)
  );
}

export function writeHeadline({ targets }: Ranking): string {
  const dollars = targets.flatMap(({ monthlySaving }) => monthlySaving ?? []);
  const [saved, spent] = [dollars.filter((each) => each > 0), dollars.filter((each) => each < 0)];
  if (targets.length === 0) return "No target could be backtested.";
  if (dollars.length === 0) return "No target has a figure in dollars, so they are ranked by replica-hours.";
  const saves =
    saved.length > 0
      ? `saves ${formatMoney(sum(saved))} a month on ${counted(saved.length, "target")}`
      : "saves no money";
  const buys =
    spent.length > 0
      ? `, and spends ${formatMoney(-sum(spent))} a month more on ${counted(spent.length, "target")} to make fewer requests late`
      : "";
  const unchecked = sum(
    targets.map(({ basis, monthlySaving = 0 }) => (basis === "checked" ? 0 : Math.max(0, monthlySaving))),
  );
  const share = unchecked < sum(saved) ? `${formatMoney(unchecked)} of the saving` : "The saving";
  const doubt = unchecked > 0 ? ` ${share} is not checked against real replicas.` : "";
  return `In simulation, following the advice ${saves}${buys}.${doubt}`;
}

/** What the figures rest on, and why some have no dollars. */
export function listFootnotes({ targets }: Ranking): string[] {
  const unfirm = targets.filter(({ basis }) => !isFirm(basis)).length;
  const unpriced = targets.filter(({ monthlySaving }) => monthlySaving === undefined).length - unfirm;
  return [
    "Figures are for 30 days.",
    ...(unfirm > 0
      ? [`No dollars are given for ${counted(unfirm, "target")} whose basis is assumed or contradicted.`]
      : []),
    ...(unpriced > 0
      ? [`No price is known for ${counted(unpriced, "target")}: annotate forewarm.dev/price, or give --price.`]
      : []),
  ];
}

const COLUMNS: Record<string, (ranked: Ranked) => string> = {
  Target: ({ target }) => target,
  Saving: ({ monthlySaving }) => (monthlySaving === undefined ? "-" : signed(monthlySaving, formatMoney)),
  "Hours saved": ({ monthlyHoursSaved }) => signed(monthlyHoursSaved, formatNumber),
  "Bill now": ({ now }) => (now.monthlyDollars === undefined ? "-" : formatMoney(now.monthlyDollars)),
  "Late now": ({ now }) => formatShare(now.lateShare),
  "Late after": ({ after }) => formatShare(after.lateShare),
  Advice: ({ action }) => action,
  Verdict: ({ verdict, basis }) => (basis === "contradicted" ? "-" : verdict),
  Basis: ({ basis }) => basis,
};

export function tabulateRanking({ targets }: Ranking): TextTable {
  const rows = targets.map((ranked) => ({
    cells: Object.values(COLUMNS).map((format) => format(ranked)),
    link: { href: (ranked.report ?? "").split("/").map(encodeURIComponent).join("/"), title: ranked.headline },
  }));
  return { header: Object.keys(COLUMNS), rows };
}
