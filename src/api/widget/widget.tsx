import type { Child } from "hono/jsx";
import * as z from "zod";
import type { OverrideView } from "../../api-client/schemas.ts";
import {
  cancelLines,
  decisionRows,
  describeMonthlyPeak,
  isInForce,
  overrideCells,
  overrideInBrief,
} from "../../api-client/status-text.ts";
import { describeStaleness, readOutlook, type TargetOutlook, viewOverride } from "../../overrides/outlook.ts";
import { UnreadableOverrides } from "../../overrides/store.ts";
import type { StorePorts } from "../../platform/ports.ts";
import { Refusal } from "../../platform/refusal.ts";
import { readRecord } from "../../savings/record-store.ts";
import { describeTotal, qualifyTotal, sumSavings } from "../../savings/report/totals.ts";
import { FLEET_KEY, inOrder, tabulateFleetSavings } from "../../savings/report/words.ts";
import { lastWeek, listWeeks } from "../../savings/week-store.ts";
import { localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { DAY, MINUTE } from "../../series/time.ts";
import { listDecisions } from "../../status/store.ts";
import { splitId } from "../../target/target-id.ts";
import { formatRange } from "../../text/format.ts";
import { type Canvas, outlookChart, THEMES } from "./chart.tsx";

// CloudWatch strips scripts, and a style sheet could reach the rest of the dashboard, so every style is inline.

const DECISIONS_SHOWN = 8;
const SAVINGS_SHOWN = 25;

/** A date or a reason code stays on one line, however narrow the widget. */
const UNBROKEN_LENGTH = 20;

/** The console's padding and scroll bar. */
const GUTTER = 36;
const WIDTH = { least: 320, tabular: 480, roomy: 900, usual: 1200, most: 4000 } as const;

const HELP = `## forewarm: the last day and the next two

Draws one target's demand, forecast, floor and overrides, and lists its latest decisions. It only reads.

| Parameter | Meaning |
| --- | --- |
| **target** | The ScaledObject, as NAMESPACE/NAME |
| **show** | \`savings\` for the savings of every target in the last week, in place of one target |

\`\`\` yaml
target: media/render
\`\`\``;

/** The console passes a widget's parameters at the top level. */
const eventSchema = z.object({
  describe: z.unknown().optional(),
  target: z.string().catch(""),
  show: z.unknown().optional(),
  widgetContext: z
    .object({ theme: z.enum(["light", "dark"]).catch("light"), width: z.number().catch(WIDTH.usual) })
    .catch({ theme: "light", width: WIDTH.usual }),
});

type Look = Omit<Canvas, "timezone">;

const title = (text: string): Child => <div style="font-size:16px;font-weight:700">{text}</div>;
const line = (text: string, colour: string): Child => <div style={`margin:2px 0;color:${colour}`}>{text}</div>;

/** The last column is a sentence, and takes the width that is left. */
function table(head: readonly string[], rows: readonly string[][], { theme, width }: Look): Child {
  if (rows.length === 0) return null;
  const roomy = width >= WIDTH.roomy;
  const cell = (Tag: "th" | "td", colour: string) => (text: string, column: number) => {
    const wrapping = roomy || text.length <= UNBROKEN_LENGTH ? "white-space:nowrap" : "overflow-wrap:break-word";
    const rest = `width:${roomy ? 100 : 35}%${text.length <= UNBROKEN_LENGTH ? ";white-space:nowrap" : ""}`;
    const fit = column === head.length - 1 ? rest : wrapping;
    const box = `padding:3px 16px 3px 0;border-bottom:1px solid ${theme.rule};text-align:left;vertical-align:top;box-sizing:border-box`;
    return <Tag style={`${box};color:${colour};${fit}`}>{text}</Tag>;
  };
  const cells = [head.map(cell("th", theme.faint)), ...rows.map((row) => row.map(cell("td", theme.text)))];
  const body = cells.map((row) => <tr>{row}</tr>);
  return <table style="width:100%;margin-top:12px;border-collapse:collapse;font-size:13px">{body}</table>;
}

/** Where a table would not fit, as on a phone, each row's sentence goes under its other cells. */
function entries(head: readonly string[], rows: readonly string[][], look: Look): Child {
  if (look.width >= WIDTH.tabular) return table(head, rows, look);
  const { faint, text, rule } = look.theme;
  return rows.map((row) => (
    <div style={`padding:3px 0;border-bottom:1px solid ${rule};font-size:13px`}>
      {line(
        row
          .slice(0, -1)
          .map((cell, column) => `${head[column]} ${cell}`)
          .join(" · "),
        faint,
      )}
      {line(row.at(-1) ?? "", text)}
    </div>
  ));
}

function heading(
  { status, range, floors }: TargetOutlook,
  overrides: OverrideView[],
  { theme, timezone }: Canvas,
): Child {
  const { target, floor, mode, base, leadTime, monthlyPeak, message, warnings } = status;
  // The status may be older than an override, so the next change is read from the floors that the chart draws.
  const nextChange = floors.find((change) => change.floor !== floor);
  const facts = [
    status.state,
    base !== undefined && `base ${base}`,
    leadTime !== undefined && `lead time ${formatDuration(leadTime)}`,
    nextChange && `next ${nextChange.floor} at ${localDateTime(nextChange.at, timezone)}`,
    monthlyPeak && `monthly peak ${describeMonthlyPeak(monthlyPeak, timezone)}`,
    mode === "observe" && "observe mode: nothing is patched",
    `times in ${timezone}`,
  ];
  return [
    title(`${target}: floor ${mode === "observe" ? "would be " : ""}${floor}`),
    line(message, theme.text),
    ...overrides
      .filter(isInForce)
      .map((override) => line(`In force: ${overrideInBrief(override)} (${override.reason})`, theme.override)),
    ...cancelLines([status], overrides).map((command) => line(command, theme.override)),
    line(facts.filter(Boolean).join(" · "), theme.faint),
    ...[describeStaleness(status, range.from) ?? [], warnings].flat().map((warning) => line(warning, theme.alert)),
  ];
}

async function targetPage(ports: StorePorts, target: string, look: Look): Promise<Child> {
  if (!splitId(target)) return line("Choose a target at the top of the dashboard.", look.theme.faint);
  try {
    const now = ports.clock.now();
    const [outlook, past, decisions] = await Promise.all([
      readOutlook(ports.table, target, now),
      readRecord(ports.table, target, { from: now - DAY, to: now }),
      listDecisions(ports.table, target, { limit: DECISIONS_SHOWN }, now + MINUTE),
    ]);
    const canvas = { ...look, timezone: outlook.status.timezone ?? "UTC" };
    const overrides = outlook.overrides.map((each) => viewOverride(each, now));
    const overrideRows = overrides.map((override) => overrideCells(override, canvas.timezone));
    return [
      heading(outlook, overrides, canvas),
      outlookChart(outlook, past, canvas),
      entries(["Override", "State", "From", "To", "Why"], overrideRows, look),
      entries(["Decided", "Floor", "Reason", "Why"], decisionRows(decisions.entries, canvas.timezone), look),
    ];
  } catch (error) {
    if (error instanceof Refusal || error instanceof UnreadableOverrides) return line(error.message, look.theme.alert);
    throw error;
  }
}

async function savingsPage({ table: store, clock }: StorePorts, look: Look): Promise<Child> {
  const week = lastWeek(clock.now());
  const weeks = (await listWeeks(store)).filter(({ to }) => to === week.to);
  const savings = inOrder(weeks.flatMap(({ target, savings }) => savings.map((each) => ({ target, ...each }))));
  const { theme } = look;
  if (savings.length === 0) {
    return line(
      "No figures for the last week yet. They come early each Monday, UTC. forewarm savings gives them now.",
      theme.faint,
    );
  }
  const { header, rows } = tabulateFleetSavings(savings.slice(0, SAVINGS_SHOWN));
  const rest = savings.length - rows.length;
  return [
    ...sumSavings(savings).flatMap((total) => [title(describeTotal(total)), line(qualifyTotal(total), theme.text)]),
    line(`${formatRange(week, "UTC")}. ${FLEET_KEY}`, theme.faint),
    <div style="overflow-x:auto">
      {table(
        header,
        rows.map(({ cells }) => cells),
        look,
      )}
    </div>,
    rest > 0 && line(`And ${rest} more: see forewarm savings.`, theme.faint),
  ];
}

/** The reply to a CloudWatch custom widget: HTML, or Markdown when it asks for a description. */
export async function renderWidget(ports: StorePorts, event: unknown): Promise<string> {
  const { describe, target, show, widgetContext } = eventSchema.parse(event ?? {});
  if (describe) return HELP;
  const theme = THEMES[widgetContext.theme];
  const width = Math.round(Math.min(WIDTH.most, Math.max(WIDTH.least, widgetContext.width - GUTTER)));
  const style = `font:14px/1.4 'Amazon Ember',Helvetica,Arial,sans-serif;overflow-wrap:anywhere;color:${theme.text}`;
  const look = { theme, width };
  const content = await (show === "savings" ? savingsPage(ports, look) : targetPage(ports, target, look));
  return String(
    <div class="cwdb-no-default-styles" style={style}>
      {content}
    </div>,
  );
}
