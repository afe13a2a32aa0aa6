import { formatDuration } from "../../series/duration.ts";
import { HOUR } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { TextTable } from "../../text/document.ts";
import { counted, formatList, formatMoney, formatNumber, formatShare, signed } from "../../text/format.ts";
import type { SavingsSummary } from "../summary.ts";

// What the terminal, the page and the dashboard all say of savings.

export type TargetSavings = SavingsSummary & { target: TargetId };

const tenths = (hours: number): number => Math.round(hours * 10) / 10;
export const formatHours = (hours: number): string => signed(tenths(hours), formatNumber);

export function formatAmount(hours: number, dollars: number | null): string {
  return (
    counted(tenths(Math.abs(hours)), "replica-hour") + (dollars === null ? "" : ` (${formatMoney(Math.abs(dollars))})`)
  );
}

export const formatCoverage = (coverage: number): string => `${formatShare(coverage)} of the period`;

export function describeRecordedPeriod({ mode, recordedHours, coverage }: SavingsSummary): string {
  return `${formatDuration(recordedHours * HOUR)} recorded in ${mode} mode, ${formatCoverage(coverage)}`;
}

export const describeError = (hours: number, dollars: number | null): string =>
  `may be off by ${formatAmount(hours, dollars)} either way.`;

export function describeReserved(hours: number): string[] {
  const amount = `${formatAmount(hours, null)} that forewarm ${hours < 0 ? "added" : "freed"}`;
  return tenths(hours) === 0 ? [] : [`It leaves out ${amount} within a reservation, which is paid for in any case.`];
}

export function describeSavings(savings: SavingsSummary): string {
  const { mode, outcome, basis, savedHours, savedDollars, reservedHours } = savings;
  const amount = formatAmount(savedHours, savedDollars);
  const would = mode === "observe" ? "would have " : "";
  if (outcome === "gain") return `forewarm ${would}saved ${amount}.`;
  if (outcome === "loss") return `forewarm ${would}cost ${amount} more than KEDA alone.`;
  if (tenths(savedHours) === 0 && tenths(reservedHours) !== 0) return "The bill is the same with and without forewarm.";
  const why = {
    checked: "which is within the simulator's error",
    contradicted: "but the simulator does not match what ran",
    assumed: "but that rests on a guess about a trigger or a setting",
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

/** The simulator's error as a share of the real replica-hours. Above zero when the simulator gives too many. */
function formatError({ check: { observedHours, simulatedHours } }: SavingsSummary): string {
  const error = Math.round((1000 * (simulatedHours - observedHours)) / (observedHours || simulatedHours || 1)) / 1000;
  return (error > 0 ? "+" : "") + signed(error, formatShare);
}

/** What the figures rest on. */
export function describeSavingsBasis(savings: SavingsSummary): string[] {
  const { mode, basis, check, unmodelled, outcome, savedDollars } = savings;
  const ran = mode === "active" ? "With the floors that were set" : "For KEDA alone";
  const emptyHours = savings[mode === "active" ? "forewarm" : "keda"].replicaHours - check.observedHours;
  return [
    basis === "checked" && `The difference ${describeError(savings.errorHours, savings.errorDollars)}`,
    ...describeReserved(savings.reservedHours),
    `${ran}, the simulator gives ${formatHours(check.simulatedHours)} replica-hours where ${formatHours(check.observedHours)} really ran: an error of ${formatError(savings)}.`,
    tenths(emptyHours) > 0 &&
      `That counts pods. The table also counts the empty places on nodes, which were billed: ${formatAmount(emptyHours, null)}.`,
    basis === "contradicted" &&
      "That is too far off to claim dollars. Check the throughput and the cold start, and whether anything else scales this workload.",
    basis === "assumed" && `Not modelled, so no dollars are claimed: ${formatList(unmodelled)}.`,
    outcome !== "unclear" && savedDollars === null && "For dollars, annotate forewarm.dev/price or give --price.",
  ].filter((line) => line !== false);
}

/** The side that really ran is marked. Lateness is simulated on both. */
export function tabulateSides(savings: SavingsSummary): TextTable {
  const real = savings.mode === "active" ? "forewarm" : "keda";
  const rows = (["keda", "forewarm"] as const).map((side) => {
    const { replicaHours, peaksMet, peaksMissed, lateShare } = savings[side];
    const name = `${side === "keda" ? "KEDA alone" : "With forewarm"}, ${side === real ? "as it ran" : "simulated"}`;
    return { cells: [name, formatHours(replicaHours), String(peaksMet), String(peaksMissed), formatShare(lateShare)] };
  });
  return { header: ["", "Replica-hours", "Peaks met", "Missed", "Late (simulated)"], rows };
}

/** Losses first, so that no list which is cut short hides one, and then the largest gains. */
export function inOrder<T extends SavingsSummary>(savings: readonly T[]): T[] {
  const rank = ({ outcome }: T): number => ["loss", "gain", "unclear"].indexOf(outcome);
  const larger = (a: T, b: T): number =>
    Math.abs(b.savedDollars ?? 0) - Math.abs(a.savedDollars ?? 0) || Math.abs(b.savedHours) - Math.abs(a.savedHours);
  return savings.toSorted((a, b) => rank(a) - rank(b) || larger(a, b));
}

const FLEET_COLUMNS: Record<string, (savings: TargetSavings) => string> = {
  Target: ({ target }) => target,
  Mode: ({ mode }) => mode,
  Outcome: ({ outcome }) => outcome,
  Recorded: ({ coverage }) => formatShare(coverage),
  "KEDA alone": ({ keda }) => formatHours(keda.replicaHours),
  "With forewarm": ({ forewarm }) => formatHours(forewarm.replicaHours),
  Saved: ({ savedHours }) => formatHours(savedHours),
  Error: ({ basis, errorHours }) => (basis === "checked" ? `±${formatHours(errorHours)}` : "-"),
  Dollars: ({ estimatedDollars }) => (estimatedDollars === null ? "-" : signed(estimatedDollars, formatMoney)),
  "Peaks met": ({ forewarm: { peaksMet, peaksMissed } }) => `${peaksMet} of ${peaksMet + peaksMissed}`,
  Idle: ({ idleHours }) => formatHours(idleHours),
  Basis: ({ basis }) => basis,
};

export function tabulateFleetSavings(savings: readonly TargetSavings[]): TextTable {
  const rows = savings.map((each) => ({ cells: Object.values(FLEET_COLUMNS).map((format) => format(each)) }));
  return { header: Object.keys(FLEET_COLUMNS), rows };
}

export const FLEET_KEY =
  "In replica-hours. KEDA alone is simulated for an active target, and forewarm for one in observe mode. Recorded is the share of the period that counts. An outcome is unclear when the saving is within its error, or the basis is not checked.";
