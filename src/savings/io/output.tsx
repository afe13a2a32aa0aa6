import type { FC } from "hono/jsx";
import type { Section } from "../../text/document.ts";
import { formatRange } from "../../text/format.ts";
import { renderPage, Swatch } from "../../text/io/html.tsx";
import { renderText } from "../../text/io/plain.ts";
import { type DetailedSavings, describeMissedPeaks, type SavingsReport } from "../report/details.ts";
import { describeTotal, qualifyTotal, sumSavings } from "../report/totals.ts";
import {
  describeIdleHours,
  describePeaksMet,
  describeRecordedPeriod,
  describeSavings,
  describeSavingsBasis,
  FLEET_KEY,
  formatHours,
  tabulateFleetSavings,
  tabulateSides,
} from "../report/words.ts";

const DaysChart: FC<Pick<DetailedSavings, "days">> = ({ days }) => {
  const most = Math.max(...days.flatMap(({ keda, forewarm }) => [keda, forewarm])) || 1;
  const Bar: FC<{ hours: number; side: string }> = ({ hours, side }) => (
    <div
      class="bar"
      style={`width:${((100 * hours) / most).toFixed(1)}%;background:var(--${side})`}
      title={`${formatHours(hours)} replica-hours`}
    />
  );
  return (
    <div class="days">
      {days.flatMap(({ date, keda, forewarm }) => [
        <span>{date}</span>,
        <div>
          <Bar hours={keda} side="keda" />
          <Bar hours={forewarm} side="forewarm" />
        </div>,
        <span>{`${formatHours(Math.abs(keda - forewarm))} ${forewarm > keda ? "more" : "fewer"}`}</span>,
      ])}
    </div>
  );
};

const DAYS_KEY = (
  <p class="caption">
    Replica-hours each day, in UTC: <Swatch policy="keda" />
    KEDA alone &nbsp; <Swatch policy="forewarm" />
    with forewarm
  </p>
);

const writeTarget = (savings: DetailedSavings): Section => ({
  style: savings.outcome,
  blocks: [
    `${savings.target}: ${describeRecordedPeriod(savings)}`,
    { heading: describeSavings(savings) },
    `${describePeaksMet(savings)} ${describeIdleHours(savings)}`,
    tabulateSides(savings),
    { sentences: describeSavingsBasis(savings), style: `basis ${savings.basis}` },
    { figure: [DAYS_KEY, <DaysChart days={savings.days} />] },
    ...describeMissedPeaks(savings),
  ],
});

function writeFleet(savings: readonly DetailedSavings[]): Section {
  const totals = sumSavings(savings).flatMap((total) => [{ heading: describeTotal(total) }, qualifyTotal(total)]);
  const unmodelled = savings
    .filter(({ basis }) => basis === "assumed")
    .map((each) => `${each.target}: not modelled: ${each.unmodelled.join(", ")}`);
  return { id: "verdict", blocks: [...totals, tabulateFleetSavings(savings), FLEET_KEY, ...new Set(unmodelled)] };
}

/** A namespace or the fleet gets its totals, and with `showsEach` a section for each target too. */
function writeSections({ scope, savings, skipped }: SavingsReport, showsEach: boolean): Section[] {
  const isOneTarget = scope?.includes("/");
  const rest = skipped.map(({ target, why }) => `${target}: no figures, since ${why}.`);
  return [
    ...(isOneTarget || savings.length === 0 ? [] : [writeFleet(savings)]),
    ...(isOneTarget || showsEach ? savings.map(writeTarget) : []),
    { blocks: savings.length + rest.length === 0 ? ["No targets."] : rest },
  ];
}

export function renderSavingsText(report: SavingsReport): string {
  return `${formatRange(report.range, "UTC")}\n${renderText(writeSections(report, false))}`;
}

export function renderSavingsPage(report: SavingsReport): string {
  const { scope: name = "Every target", range } = report;
  const heading = { command: "savings", name, subtitle: formatRange(range, "UTC"), badge: "Part simulation" };
  return renderPage(heading, writeSections(report, true));
}
