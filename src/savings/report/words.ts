import { sum } from "../../series/statistics.ts";
import type { TargetId } from "../../target/target-id.ts";
import { counted, formatList, formatMoney, formatNumber, formatShare, signed } from "../../text/format.ts";
import { measureSimulatorError } from "../savings.ts";
import type { SavingsSummary } from "../summary.ts";

// What the terminal, the page and the dashboard all say of savings.

export type TargetSavings = SavingsSummary & { target: TargetId };

const tenths = (hours: number): number => Math.round(hours * 10) / 10;
export const formatHours = (hours: number): string => signed(tenths(hours), formatNumber);

function formatAmount(hours: number, dollars: number | null): string {
  return (
    counted(tenths(Math.abs(hours)), "replica-hour") + (dollars === null ? "" : ` (${formatMoney(Math.abs(dollars))})`)
  );
}

export function describeSavings({ mode, outcome, basis, savedHours, savedDollars }: SavingsSummary): string {
  const amount = formatAmount(savedHours, savedDollars);
  const would = mode === "observe" ? "would have " : "";
  if (outcome === "gain") return `forewarm ${would}saved ${amount}.`;
  if (outcome === "loss") return `forewarm ${would}cost ${amount} more than KEDA alone.`;
  const why = {
    checked: "which is within the simulator's error",
    contradicted: "but the simulator does not match what ran",
    assumed: "but that rests on a trigger which the simulator cannot model",
  }[basis];
  return `No saving or loss can be shown: forewarm comes out ${amount} ${savedHours < 0 ? "above" : "below"} KEDA alone, ${why}.`;
}

export function describePeaksMet({ mode, keda, forewarm }: SavingsSummary): string {
  const peaks = keda.peaksMet + keda.peaksMissed;
  if (peaks === 0) return "Demand had no peak above the base.";
  const of = `of ${counted(peaks, "peak")}`;
  return mode === "active"
    ? `It met ${forewarm.peaksMet} ${of}, where KEDA alone would have met ${keda.peaksMet}.`
    : `It would have met ${forewarm.peaksMet} ${of}, where KEDA alone met ${keda.peaksMet}.`;
}

export function describeIdleHours({ mode, idleHours }: SavingsSummary): string {
  return `Floors ${mode === "active" ? "kept" : "would have kept"} ${formatAmount(idleHours, null)} warm for nothing.`;
}

function formatError({ check }: SavingsSummary): string {
  const error = Math.round(measureSimulatorError(check) * 1000) / 1000;
  return (error > 0 ? "+" : "") + signed(error, formatShare);
}

/** What the figures rest on. */
export function describeSavingsBasis(savings: SavingsSummary): string[] {
  const { mode, basis, check, unmodelled, outcome, savedDollars } = savings;
  const ran = mode === "active" ? "With the floors that were set" : "For KEDA alone";
  return [
    `${ran}, the simulator gives ${formatHours(check.simulatedHours)} replica-hours where ${formatHours(check.observedHours)} really ran: an error of ${formatError(savings)}.`,
    basis === "contradicted" &&
      "That is too far off to claim dollars. Check the throughput and the cold start, and whether anything else scales this workload.",
    basis === "assumed" && `Not modelled, so no dollars are claimed: ${formatList(unmodelled)}.`,
    outcome !== "unclear" && savedDollars === null && "For dollars, annotate forewarm.dev/price or give --price.",
  ].filter((line) => line !== false);
}

export interface Rows {
  header: string[];
  rows: string[][];
}

/** The side that really ran is marked. Lateness is simulated on both. */
export function tabulateSides({ mode, keda, forewarm }: SavingsSummary): Rows {
  const row = (
    name: string,
    isReal: boolean,
    { replicaHours, peaksMet, peaksMissed, lateShare }: SavingsSummary["keda"],
  ): string[] => [
    `${name}, ${isReal ? "as it ran" : "simulated"}`,
    formatHours(replicaHours),
    String(peaksMet),
    String(peaksMissed),
    formatShare(lateShare),
  ];
  return {
    header: ["", "Replica-hours", "Peaks met", "Missed", "Late (simulated)"],
    rows: [row("KEDA alone", mode === "observe", keda), row("With forewarm", mode === "active", forewarm)],
  };
}

/** Losses first, so that no list which is cut short hides one, and then the largest gains. */
export function inOrder<T extends SavingsSummary>(savings: readonly T[]): T[] {
  const rank = ({ outcome }: T): number => ["loss", "gain", "unclear"].indexOf(outcome);
  const larger = (a: T, b: T): number =>
    Math.abs(b.savedDollars ?? 0) - Math.abs(a.savedDollars ?? 0) || Math.abs(b.savedHours) - Math.abs(a.savedHours);
  return savings.toSorted((a, b) => rank(a) - rank(b) || larger(a, b));
}

export function tabulateFleetSavings(savings: readonly TargetSavings[]): Rows {
  return {
    header: [
      "Target",
      "Mode",
      "Outcome",
      "KEDA alone",
      "With forewarm",
      "Saved",
      "Dollars",
      "Peaks met",
      "Idle",
      "Error",
      "Basis",
    ],
    rows: savings.map((each) => [
      each.target,
      each.mode,
      each.outcome,
      ...[each.keda.replicaHours, each.forewarm.replicaHours, each.savedHours].map(formatHours),
      each.savedDollars === null ? "-" : signed(each.savedDollars, formatMoney),
      `${each.forewarm.peaksMet} of ${each.forewarm.peaksMet + each.forewarm.peaksMissed}`,
      formatHours(each.idleHours),
      formatError(each),
      each.basis,
    ]),
  };
}

export const FLEET_KEY =
  "In replica-hours. KEDA alone is simulated for an active target, and forewarm for one in observe mode. Error is the simulator's, on what really ran.";

export interface Total {
  mode: SavingsSummary["mode"];
  gains: number;
  losses: number;
  unclear: number;
  /** Gains less losses. What is unclear is left out. */
  savedHours: number;
  /** Of the targets that have a price. */
  savedDollars: number | null;
  unpriced: number;
}

export function sumSavings(savings: readonly SavingsSummary[]): Total[] {
  return (["active", "observe"] as const).flatMap((mode) => {
    const all = savings.filter((each) => each.mode === mode);
    const clear = all.filter(({ outcome }) => outcome !== "unclear");
    const dollars = clear.flatMap(({ savedDollars }) => savedDollars ?? []);
    const gains = clear.filter(({ outcome }) => outcome === "gain").length;
    const total = {
      mode,
      gains,
      losses: clear.length - gains,
      unclear: all.length - clear.length,
      savedHours: sum(clear.map(({ savedHours }) => savedHours)),
      savedDollars: dollars.length > 0 ? sum(dollars) : null,
      unpriced: clear.length - dollars.length,
    };
    return all.length > 0 ? [total] : [];
  });
}

export function describeTotal({ mode, gains, losses, unclear, savedHours, savedDollars, unpriced }: Total): string {
  const who = `${counted(gains + losses + unclear, mode === "active" ? "active target" : "observed target")}`;
  if (gains + losses === 0) return `On ${who}, no saving or loss can be shown.`;
  const verb = (value: number): string => (value < 0 ? "cost an extra" : "saved");
  const money =
    savedDollars === null
      ? ""
      : ` and ${savedDollars < 0 === savedHours < 0 ? "" : `${verb(savedDollars)} `}${formatMoney(Math.abs(savedDollars))}${unpriced > 0 ? ` (${unpriced} with no price)` : ""}`;
  const left = unclear > 0 ? `, and ${unclear} unclear, which the sum leaves out` : "";
  return `On ${who}, forewarm ${mode === "observe" ? "would have " : ""}${verb(savedHours)} ${formatAmount(savedHours, null)}${money}: ${gains} gained, ${losses} lost${left}.`;
}
