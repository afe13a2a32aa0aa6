import { unmodelled } from "../../fleet/modelled.ts";
import { formatDuration } from "../../series/duration.ts";
import { formatColdStart, type Settings } from "../../target/settings.ts";
import { formatList, formatMoney, formatNumber, formatShare } from "../../text/format.ts";
import { printable } from "../../text/printable.ts";
import type { Backtest } from "../backtest.ts";
import type { Check, LateCheck } from "../basis.ts";
import { BLOCK, type SettingFit, SHAPE_TOLERANCE } from "../check.ts";
import type { ReportOptions } from "./month.ts";

/** One sentence for each trigger that the figures leave out. */
export function unmodelledTriggers(settings: Settings): string[] {
  return unmodelled(settings).map(({ label, type, why }) =>
    printable(`The ${type} trigger "${label}" is not modelled, because ${why}.`),
  );
}

/** The flags that give the settings of `fit`. */
export function formatFlags({ suspect, settings }: SettingFit): string {
  if (suspect === "cold-start") return `--cold-start ${formatColdStart(settings).replaceAll(" ", "")}`;
  const serviceTime = formatDuration(settings.serviceTime ?? 0).replaceAll(" ", "");
  return `--throughput ${settings.throughput}${suspect === "speed" ? ` --service-time ${serviceTime}` : ""}`;
}

function beside({ simulatedHours, observedHours, span, against }: Check): string {
  const what = against === "forewarm" ? "with forewarm, the simulation" : "the simulation";
  return (
    `Over ${formatDuration(span)}, ${what} gives ${formatNumber(simulatedHours)} replica-hours ` +
    `where ${formatNumber(observedHours)} really ran`
  );
}

const FIND_FIT = "A backtest of this target alone looks for the settings that would fit.";

function contradiction({ assumed, isQuick }: Backtest, check: Check): string[] {
  const { fits, shapeError } = check;
  const apart =
    shapeError > SHAPE_TOLERANCE ? `, and is ${formatShare(shapeError)} off in blocks of ${formatDuration(BLOCK)}` : "";
  const [nearest] = fits;
  const elsewhere = "Look for another minimum in those days, a second scaler, or demand that the history leaves out.";
  const advice = isQuick
    ? FIND_FIT
    : nearest?.agrees
      ? `It would fit with ${fits.map(formatFlags).join(", or with ")}.`
      : `No throughput or cold start fits${nearest ? `, although ${formatFlags(nearest)} comes nearest` : ""}. ${elsewhere}`;
  return [
    `${beside(check)}${apart}, so no dollars or lateness are given.`,
    advice,
    ...(assumed ? ["KEDA's settings were assumed, so try --manifest FILE first."] : []),
  ];
}

/** The flag that would best replace the assumptions with facts. */
export function firmingFlag({ assumed, settings, guesses, check }: Backtest): string {
  if (assumed && !check) return "--manifest FILE";
  if (guesses.length > 0) return formatList(guesses.map(({ flag }) => flag));
  return unmodelled(settings).every(({ type }) => type === "cpu") ? "--busy-cpu PERCENT" : "--replicas FILE";
}

function aboutLateness({ simulated, low, high, agrees }: LateCheck): string {
  const real = `The service's own latency shows that ${[...new Set([low, high].map(formatShare))].join(" to ")} of requests were late`;
  if (agrees) return `${real}.`;
  return `${real}, and the simulation has far ${simulated > high ? "more" : "fewer"}. Check the replica's speed, --routing and --cold-start.`;
}

/** Why a basis is contradicted, or what was guessed, in short. */
export function listBasisDoubts({ check, lateCheck, guesses }: Backtest): string[] {
  return [
    ...(check?.agrees === false ? [`${beside(check)}. ${FIND_FIT}`] : []),
    ...(lateCheck?.agrees === false ? [aboutLateness(lateCheck)] : []),
    ...guesses.map(({ what, flag }) => `${what} See ${flag}.`),
  ];
}

function priced({ price }: ReportOptions): string {
  return price === undefined ? "Give --price for dollars." : `A replica-hour costs ${formatMoney(price)}.`;
}

/** What the figures rest on, and which flag would make them more reliable. */
export function restsOn(backtest: Backtest, options: ReportOptions): string {
  const { basis, check, lateCheck, guesses, settings, assumed, assumedColdStart, isLowerBound } = backtest;
  const unknown = unmodelledTriggers(settings);
  const late = lateCheck ? [aboutLateness(lateCheck)] : [];
  if (check?.agrees === false) return [...contradiction(backtest, check), ...late, ...unknown].join(" ");
  if (basis === "contradicted") return [...late, "No dollars or lateness are given.", ...unknown].join(" ");
  const bound = isLowerBound
    ? ["The throughput is a lower bound, so the advice may keep more replicas than it needs."]
    : [];
  if (check && basis === "checked")
    return [`${beside(check)}.`, ...late, ...bound, priced(options), ...unknown].join(" ");
  if (basis === "assumed") {
    const doubt = [
      ...(assumed && !check ? ["KEDA's settings are assumed."] : unknown),
      ...guesses.map(({ what }) => what),
    ];
    return [
      ...doubt,
      "So today's bill is not known: this compares with a well-tuned KEDA, and gives no dollars.",
      `${firmingFlag(backtest)} would firm it up.`,
    ].join(" ");
  }
  return [
    "This simulates KEDA as the manifest configures it. Give --replicas FILE to check it against what really ran.",
    ...late,
    ...bound,
    ...(assumedColdStart ? [`The cold start is the default, ${formatColdStart(settings)}: see --cold-start.`] : []),
    priced(options),
  ].join(" ");
}
