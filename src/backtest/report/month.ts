import { unmodelled } from "../../fleet/modelled.ts";
import { DAY, rangeLength, type Seconds } from "../../series/time.ts";
import { formatMoney, formatNumber } from "../../text/format.ts";
import type { Backtest } from "../backtest.ts";
import { changesSignal } from "../baselines/baselines.ts";
import { changesBetween } from "../baselines/tuning.ts";
import { type Basis, isFirm } from "../basis.ts";
import type { PolicyName, PolicyResult } from "../policy.ts";
import type { VerdictCode } from "../verdict.ts";

const BILLING_MONTH: Seconds = 30 * DAY;

/** What a report needs besides the backtest. */
export interface ReportOptions {
  /** Whose demand it is: a file, a queue or a target. */
  name: string;
  /** Dollars a replica-hour. */
  price?: number | undefined;
  /** The demand was generated, and every form of the report says so. */
  generated?: boolean | undefined;
  /** Adds the table of late costs, which a page always has. */
  showsDial?: boolean | undefined;
}

/** What to do. These names are public: they appear in `--json`. */
export type Action =
  | "activate"
  | "prepare"
  | "observe"
  | "tune"
  | "change-signal"
  | "schedule"
  | "none"
  | "describe-trigger"
  | "raise-maximum"
  | "relax-slo"
  | "correct-settings";

interface Choice {
  action: Action;
  /** The row of the table to adopt, if any is. */
  advised: PolicyName | undefined;
}

export function chooseAction({
  basis,
  verdict,
  slo,
  settings,
  lacksDemand,
  refusal,
  assumedTrigger,
}: Backtest): Choice {
  const activate = lacksDemand || refusal ? "prepare" : assumedTrigger ? "observe" : "activate";
  // With an unknown trigger, the simulated KEDA is a guess. The real one may be worse, so give no all-clear.
  const none = basis === "assumed" && !assumedTrigger && unmodelled(settings).length > 0 ? "describe-trigger" : "none";
  if (basis === "contradicted") return { action: "correct-settings", advised: undefined };
  if (slo?.held) {
    const tunes = changesBetween(settings, slo.keda.settings).length > 0;
    const withKeda = changesSignal(settings, slo.keda.settings) ? "change-signal" : tunes ? "tune" : none;
    return { action: slo.advised === "forewarm" ? activate : withKeda, advised: "slo" };
  }
  if (verdict.code === "over-capacity") return { action: "raise-maximum", advised: undefined };
  if (slo) return { action: "relax-slo", advised: undefined };
  const { advised, baseline } = verdict;
  if (advised === baseline) return { action: none, advised: undefined };
  const without: Partial<Record<PolicyName, Action>> = {
    "keda-tuned": "tune",
    "keda-signal": "change-signal",
    "keda-cron": "schedule",
  };
  return { action: without[advised] ?? activate, advised };
}

/** One row of the table, over a month. */
export interface Month {
  policy: PolicyName;
  monthlyHours: number;
  monthlyDollars: number | undefined;
  lateShare: number;
}

/** The figures that every form of the report leads with. */
export interface Figures extends Choice {
  code: VerdictCode;
  basis: Basis;
  now: Month;
  /** The advised policy. If none is advised, forewarm, so that the reader sees why it is not. */
  after: Month;
  /** In dollars. Negative when the advice costs more, and 0 when there is none. */
  monthlySaving: number | undefined;
}

/** The price of a replica-hour. Undefined unless the simulated KEDA is trusted to match the real one. */
export function firmPrice({ basis }: Backtest, { price }: ReportOptions): number | undefined {
  return isFirm(basis) ? price : undefined;
}

export const toDollars = (hours: number, price: number | undefined): number | undefined =>
  price === undefined ? undefined : hours * price;

/** Scales an amount from the scored period to a month. */
export const monthly = ({ scored }: Backtest, amount: number): number => (amount * BILLING_MONTH) / rangeLength(scored);

/** States a cost in dollars where they may be given, and otherwise in replica-hours. */
export interface CostScale {
  title: string;
  /** The cost of one replica-hour, on this scale. */
  perHour: number;
  /** What a month of `result` costs. */
  of: (result: Pick<PolicyResult, "billedHours">) => number;
  /** For a table, whose title has the unit. */
  format: (cost: number) => string;
  /** For a sentence, with the unit. */
  describe: (cost: number) => string;
}

export function costScale(backtest: Backtest, options: ReportOptions): CostScale {
  const price = firmPrice(backtest, options);
  const perHour = price ?? 1;
  const of: CostScale["of"] = ({ billedHours }) => monthly(backtest, billedHours) * perHour;
  const inHours = (hours: number): string => `${formatNumber(hours)} replica-hours`;
  return price === undefined
    ? { title: "Hours a month", perHour, of, format: formatNumber, describe: inHours }
    : { title: "Bill a month", perHour, of, format: formatMoney, describe: formatMoney };
}

export function getResult({ policies }: Backtest, name: PolicyName): PolicyResult {
  const result = policies[name];
  if (!result) throw new Error(`The backtest did not run ${name}`);
  return result;
}

export function computeFigures(backtest: Backtest, options: ReportOptions): Figures {
  const { verdict, basis } = backtest;
  const choice = chooseAction(backtest);
  const price = firmPrice(backtest, options);
  const toMonth = (policy: PolicyName): Month => {
    const { billedHours, lateShare } = getResult(backtest, policy);
    const monthlyHours = monthly(backtest, billedHours);
    return { policy, monthlyHours, monthlyDollars: toDollars(monthlyHours, price), lateShare };
  };
  const [now, after] = [toMonth(verdict.baseline), toMonth(choice.advised ?? verdict.forewarm)];
  const monthlySaving = toDollars(choice.advised ? now.monthlyHours - after.monthlyHours : 0, price);
  return { ...choice, code: verdict.code, basis, now, after, monthlySaving };
}

/** The labels of the two policies that the first screen compares. */
export function markPolicies({ active }: Backtest, { now, after, advised }: Figures): Record<string, string> {
  const today = active ? "without forewarm" : "now";
  return {
    [now.policy]: now.policy === "keda" ? today : "against",
    [after.policy]: advised ? "advised" : "not advised",
  };
}
