// The most demand of each hour, kept for longer than a store of metrics keeps anything, so that monthly peaks show.
import * as z from "zod";
import { average, pack, packedDemandSchema, takeRoots, unpack } from "../../forecast/sqrt-demand.ts";
import { openItem } from "../../platform/items.ts";
import type { ItemTable } from "../../platform/ports.ts";
import { gaps, type Series, seriesEnd, valueAt, within, without } from "../../series/series.ts";
import { alignDown, DAY, HOUR, type Instant, MINUTE, type Seconds, type TimeRange } from "../../series/time.ts";
import type { Settings } from "../../target/settings.ts";
import type { TargetId } from "../../target/target-id.ts";
import { offeredLoad } from "../load.ts";

/** Over a year, so that every month has been seen. It takes 19 kB. */
const SUMMARY_SPAN: Seconds = 400 * DAY;

/** An hour's most demand is its highest mean over this long, since single minutes are noisy. */
const LASTING: Seconds = 5 * MINUTE;

/** The summary of a target that is no longer fitted is kept this long. */
const LIFETIME: Seconds = 100 * DAY;

const storedSchema = z.object({ version: z.literal(1), source: z.string(), roots: packedDemandSchema });

/** The offered load's highest in each whole hour before `now`. `older` fills the hours that `arrivals` lacks. */
export function summarizeHours(arrivals: Series, settings: Settings, now: Instant, older?: Series): Series {
  const to = alignDown(now - settings.metricDelay, HOUR);
  const from = Math.max(to - SUMMARY_SPAN, alignDown(Math.min(arrivals.start, older?.start ?? to), HOUR));
  const load = offeredLoad(within(arrivals, { from, to }), settings);
  const summary = gaps({ from, to }, HOUR);
  summary.values.forEach((_, index) => {
    const start = from + index * HOUR;
    let most = -1;
    for (let end = start + LASTING; end <= start + HOUR; end += LASTING) {
      const mean = load.step > LASTING ? valueAt(load, end - 1) : average(load, end, LASTING);
      if (mean > most) most = mean;
    }
    summary.values[index] = most >= 0 ? most : older ? valueAt(older, start) : Number.NaN;
  });
  return summary;
}

interface SummaryUpdate {
  id: TargetId;
  /** A summary of another source of demand is dropped. */
  source: string;
  arrivals: Series;
  excluded: readonly TimeRange[];
  settings: Settings;
  now: Instant;
}

/** The target's stored summary, with `arrivals` laid over it. It is written back once a day. If that fails, the next fit tries again. */
export async function updateSummary(
  table: ItemTable,
  update: SummaryUpdate,
  onUnstored: (error: unknown) => void,
): Promise<Series> {
  const { id, source, arrivals, excluded, settings, now } = update;
  const key = { partition: `target/${id}`, sort: "hours" };
  const stored = openItem(storedSchema, await table.get(key));
  const roots = stored?.source === source ? unpack(stored.roots) : undefined;
  const older = roots && { ...roots, values: roots.values.map((root) => root * root) };
  const summary = without(summarizeHours(arrivals, settings, now, older), excluded);
  // A clock that is far ahead finds no recent demand, and must not push the stored hours out.
  const hasNews = within(summary, { from: older ? seriesEnd(older) : 0, to: now }).values.filter((most) => most >= 0);
  if (hasNews.length >= DAY / HOUR) {
    const body = JSON.stringify({ version: 1, source, roots: pack(takeRoots(summary)) });
    await table.put({ ...key, body, expiresAt: Math.ceil(now + LIFETIME) }).catch(onUnstored);
  }
  return summary;
}
