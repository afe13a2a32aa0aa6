import type { FC } from "hono/jsx";
import { formatRange } from "../../text/format.ts";
import { HtmlTable, ListSection, renderPage, Swatch } from "../../text/io/html.tsx";
import { type DetailedSavings, isOfOneTarget, type SavingsReport, tabulateMissedPeaks } from "../report/text.ts";
import { describeTotal, qualifyTotal, sumSavings } from "../report/totals.ts";
import {
  describeIdleHours,
  describePeaksMet,
  describeRecordedPeriod,
  describeSavings,
  describeSavingsBasis,
  FLEET_KEY,
  formatHours,
  type Rows,
  tabulateFleetSavings,
  tabulateSides,
} from "../report/words.ts";

const Figures: FC<Rows & { isWide?: boolean }> = ({ header, rows, isWide }) => (
  <HtmlTable header={header} rows={rows.map((cells) => ({ cells }))} isWide={isWide} />
);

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

const TargetSection: FC<{ savings: DetailedSavings; isAlone: boolean }> = ({ savings, isAlone }) => {
  const missed = tabulateMissedPeaks(savings);
  return (
    <section class={savings.outcome}>
      <p>{`${isAlone ? "" : `${savings.target}: `}${describeRecordedPeriod(savings)}`}</p>
      <h2>{describeSavings(savings)}</h2>
      <p>{`${describePeaksMet(savings)} ${describeIdleHours(savings)}`}</p>
      <Figures {...tabulateSides(savings)} />
      <p class={`basis ${savings.basis}`}>{describeSavingsBasis(savings).join(" ")}</p>
      <p class="caption">
        Replica-hours each day, in UTC: <Swatch policy="keda" />
        KEDA alone &nbsp; <Swatch policy="forewarm" />
        with forewarm
      </p>
      <DaysChart days={savings.days} />
      {missed.rows.length > 0 && [
        <b>{missed.title}</b>,
        <Figures {...missed} />,
        <p>
          To see why: <code>{missed.command}</code>
        </p>,
      ]}
    </section>
  );
};

export function renderSavingsPage(report: SavingsReport): string {
  const { scope: name = "Every target", range, savings, skipped } = report;
  const isAlone = isOfOneTarget(report);
  return renderPage({ command: "savings", name, subtitle: formatRange(range, "UTC"), badge: "Part simulation" }, [
    !isAlone && savings.length > 0 && (
      <section id="verdict">
        {sumSavings(savings).map((total) => [<h2>{describeTotal(total)}</h2>, <p>{qualifyTotal(total)}</p>])}
        <Figures {...tabulateFleetSavings(savings)} isWide />
        <p>{FLEET_KEY}</p>
      </section>
    ),
    savings.map((each) => <TargetSection savings={each} isAlone={isAlone} />),
    <ListSection title="No figures" items={skipped.map(({ target, why }) => `${target}: ${why}.`)} />,
  ]);
}
