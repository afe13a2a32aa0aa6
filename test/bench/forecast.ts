// The forecaster's speed and size, on 14 days of generated one-minute points. It runs as a bundle, as the product does.
import { execFileSync } from "node:child_process";
import { replay } from "../../src/backtest/replay.ts";
import { dailyCycle, scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { decide, RECENT_SPAN } from "../../src/floor/decide.ts";
import { fitModel } from "../../src/floor/fit/fit.ts";
import { seriesEnd, within } from "../../src/series/series.ts";
import { DAY, MINUTE, WEEK } from "../../src/series/time.ts";
import { historyOf, settingsOf } from "../support/backtests.ts";

const settings = settingsOf();
const minutes = historyOf((time) => dailyCycle(time) + scheduledBatch(time), 14);
const end = seriesEnd(minutes);

function timed(work) {
  const began = performance.now();
  return { result: work(), seconds: (performance.now() - began) / 1000 };
}

/** A fit from nothing, with each minute cut into `parts` buckets. */
function timeFit(parts: number) {
  const values = new Float64Array(minutes.values.length * parts).map((_, i) => minutes.values[Math.floor(i / parts)]);
  const history = { start: minutes.start, step: MINUTE / parts, values };
  const before = process.resourceUsage().maxRSS;
  const { result, seconds } = timed(() => fitModel({ history, now: end, settings }));
  const megabytes = (process.resourceUsage().maxRSS - before + values.byteLength / 1024) / 1024;
  return { seconds, megabytes, kilobytes: JSON.stringify(result).length / 1000 };
}

/** The middle one of five new processes, since the first fit also pays for compiling its code. */
function medianFirstFit(parts: number) {
  const command = [process.argv[1], String(parts)];
  const runs = Array.from({ length: 5 }, () => JSON.parse(String(execFileSync(process.execPath, command))));
  return runs.sort((a, b) => a.seconds - b.seconds)[2];
}

function decideForADay() {
  const model = fitModel({ history: minutes, now: end - DAY, settings });
  let memory: undefined;
  return timed(() => {
    for (let now = end - DAY; now < end; now += MINUTE) {
      const recent = within(minutes, { from: now - RECENT_SPAN, to: now });
      ({ memory } = decide({ model, recent, settings, memory, now }));
    }
  });
}

if (process.argv[2]) {
  console.log(JSON.stringify(timeFit(Number(process.argv[2]))));
} else {
  const [fit, tenfold] = [1, 10].map(medianFirstFit);
  const week = timed(() =>
    replay({ history: minutes, range: { from: end - WEEK, to: end }, settings, lateCosts: [10] }),
  );
  const later = Array.from({ length: 5 }, () => timeFit(1).seconds).sort((a, b) => a - b)[2];
  const decision = decideForADay().seconds / (DAY / MINUTE);
  const growth = (figure: string) => (tenfold[figure] / fit[figure]).toFixed(1);
  console.log(`The forecaster, on 14 days of generated one-minute points (${minutes.values.length} rows)
  fit                     ${later.toFixed(2)} s (goal: under 0.4 s)
  first fit of a process  ${fit.seconds.toFixed(2)} s
  decision                ${(decision * 1000).toFixed(2)} ms (goal: under 1 ms)
  a week's replay         ${week.seconds.toFixed(1)} s (goal: under 5 s)
  stored model            ${fit.kilobytes.toFixed(0)} kB (goal: under 100 kB)
  ten times the points    ${growth("seconds")} times the time, ${growth("megabytes")} times the memory (goal: at most 10)`);
}
