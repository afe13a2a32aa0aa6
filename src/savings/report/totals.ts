// The savings of several targets added up, and the sentences that state them.

import { sum } from "../../series/statistics.ts";
import { counted, formatMoney } from "../../text/format.ts";
import type { SavingsSummary } from "../summary.ts";
import { describeError, describeReserved, formatAmount, formatCoverage } from "./words.ts";

export interface Total {
  mode: SavingsSummary["mode"];
  gains: number;
  losses: number;
  unclear: number;
  /** The share of the period that was recorded, on average. This and the sums are of the targets whose basis is checked. */
  coverage: number;
  savedHours: number;
  reservedHours: number;
  /** The sum of the targets' errors: they share one simulator, so all may be off the same way. */
  errorHours: number;
  /** Of the targets that have a price. */
  savedDollars: number | null;
  errorDollars: number | null;
  unpriced: number;
  /** The targets with another basis, and what they would add to `savedHours`. */
  unchecked: number;
  uncheckedHours: number;
}

export function sumSavings(savings: readonly SavingsSummary[]): Total[] {
  return (["active", "observe"] as const).flatMap((mode) => {
    const all = savings.filter((each) => each.mode === mode);
    const count = (outcome: SavingsSummary["outcome"]): number => all.filter((each) => each.outcome === outcome).length;
    const checked = all.filter(({ basis }) => basis === "checked");
    const priced = checked.filter(({ estimatedDollars }) => estimatedDollars !== null);
    const add = (of: (each: SavingsSummary) => number | null): number => sum(checked.map((each) => of(each) ?? 0));
    const total = {
      mode,
      gains: count("gain"),
      losses: count("loss"),
      unclear: count("unclear"),
      coverage: add(({ coverage }) => coverage) / checked.length || 0,
      savedHours: add(({ savedHours }) => savedHours),
      reservedHours: add(({ reservedHours }) => reservedHours),
      errorHours: add(({ errorHours }) => errorHours),
      savedDollars: priced.length > 0 ? add(({ estimatedDollars }) => estimatedDollars) : null,
      errorDollars: priced.length > 0 ? add(({ errorDollars }) => errorDollars) : null,
      unpriced: checked.length - priced.length,
      unchecked: all.length - checked.length,
      uncheckedHours: sum(all.map(({ basis, savedHours }) => (basis === "checked" ? 0 : savedHours))),
    };
    return all.length > 0 ? [total] : [];
  });
}

export function describeTotal(total: Total): string {
  const { mode, gains, losses, unclear, coverage, savedHours, savedDollars, unpriced, unchecked } = total;
  const name = (count: number): string => counted(count, mode === "active" ? "active target" : "observed target");
  const checked = gains + losses + unclear - unchecked;
  if (checked === 0) return `On ${name(unchecked)}, no saving or loss can be shown.`;
  const verb = (value: number): string => (value < 0 ? "cost an extra" : "saved");
  const money =
    savedDollars === null
      ? ""
      : ` and ${savedDollars < 0 === savedHours < 0 ? "" : `${verb(savedDollars)} `}${formatMoney(Math.abs(savedDollars))}${unpriced > 0 ? ` (${unpriced} with no price)` : ""}`;
  return `On ${name(checked)}, forewarm ${mode === "observe" ? "would have " : ""}${verb(savedHours)} ${formatAmount(savedHours, null)}${money}, in the ${formatCoverage(coverage)} that was recorded.`;
}

/** What a total's reader must know beside it. */
export function qualifyTotal(total: Total): string {
  const { gains, losses, unclear, unchecked, uncheckedHours } = total;
  if (gains + losses + unclear === unchecked)
    return "The simulator does not match what ran, or had to guess a trigger or a setting.";
  const left = `It leaves out ${counted(unchecked, "target")} whose basis is not checked, with a simulated ${uncheckedHours < 0 ? "loss" : "saving"} of ${formatAmount(uncheckedHours, null)}.`;
  return [
    `That ${describeError(total.errorHours, total.errorDollars)}`,
    `${gains} gained, ${losses} lost, and ${unclear - unchecked} stayed within the error.`,
    ...describeReserved(total.reservedHours),
    ...(unchecked > 0 ? [left] : []),
  ].join(" ");
}
