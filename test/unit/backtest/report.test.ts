import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { renderBacktestPage, renderBacktestText } from "../../../src/backtest/io/output.tsx";
import { buildAdvice, listSteps } from "../../../src/backtest/report/advice.ts";
import { renderBacktestJson } from "../../../src/backtest/report/json.ts";
import { summarizeBacktest } from "../../../src/backtest/report/summary.ts";
import { policyTable } from "../../../src/backtest/report/tables.ts";
import { readAnnotations, withAnnotations } from "../../../src/target/annotations.ts";
import { withQueueLength } from "../../../src/target/scaling.ts";
import { formatInTime, formatShare } from "../../../src/text/format.ts";
import { batchBacktest, settingsOf } from "../../support/backtests.ts";

const settings = settingsOf({
  ...withAnnotations(readAnnotations({ "forewarm.dev/cold-start": "3m..6m" }), settingsOf()),
  warmUp: 20,
  timeout: 240,
  timezone: "Asia/Tokyo",
  holidays: ["2026-12-25"],
  base: 1,
});
const real = await batchBacktest();
const options = { name: "jobs.csv", price: 2 };

const row = (billedHours, lateShare, changes = {}) => ({
  ...real.policies.forewarm,
  billedHours,
  lateShare,
  stressed: undefined,
  settings: { ...settings, ...changes },
});

/** The real result of one day with chosen figures, so that the sentences do not depend on the forecast. */
function staged(verdict, more = {}, rows = {}) {
  const figures = { savingAtEqualLateness: 0.5, kedaLatenessAtEqualCost: 0.35, cronShareOfGain: 0 };
  return {
    ...real,
    settings,
    withoutFloors: row(170, 0.32),
    policies: {
      ...real.policies,
      static: row(900, 0.25),
      keda: row(200, 0.3),
      "keda-tuned": row(180, 0.1, { base: 4 }),
      forewarm: row(150, 0.004),
      "forewarm-tuned": row(120, 0.005, { base: 0 }),
      ...rows,
    },
    verdict: { forewarm: "forewarm", baseline: "keda", ...figures, ...verdict },
    ...more,
  };
}

const HELPS = { code: "helps", advised: "forewarm" };
const modeOf = (backtest) => buildAdvice(backtest).annotations["forewarm.dev/mode"];

describe("the first screen", () => {
  test("gives no all-clear while a trigger is unknown", () => {
    const triggers = [{ label: "0", type: "datadog", signal: "unknown", why: "what it measures is not known" }];
    const unknown = { ...settings, scaling: { ...settings.scaling, triggers } };
    const verdict = { code: "no-help", advised: "keda-tuned", baseline: "keda-tuned" };
    const backtest = staged(verdict, { basis: "assumed", settings: unknown }, { "keda-tuned": row(100, 0) });
    const { action, headline } = summarizeBacktest(backtest, options);
    expect(action).toBe("describe-trigger");
    expect(headline).toMatch(/forewarm.dev\/signals.*--replicas.*is not known/);
    expect(summarizeBacktest({ ...backtest, basis: "checked" }, options).action).toBe("none");
  });

  test("gives one action and one figure, which two rows of the table bear out", () => {
    const backtest = staged(HELPS);
    expect(summarizeBacktest(backtest, options)).toMatchObject({
      headline:
        "Switch forewarm on. That saves $3,000 a month (range $2,040 to $3,960), and late requests fall from 30% to 0.4%.",
      monthlySaving: 3000,
      terms: expect.stringContaining("late when it waits over 30s"),
    });
    const cellsOf = (name) =>
      policyTable(backtest, options)
        .rows.find(({ policy }) => policy === name)
        .cells.slice(1, 3);
    expect([cellsOf("keda"), cellsOf("forewarm")]).toEqual([
      ["$12,000", "30%"],
      ["$9,000", "0.4%"],
    ]);
  });

  test("is the same in the terminal, the page and the JSON", () => {
    const backtest = staged(HELPS);
    const { headline, now, after } = summarizeBacktest(backtest, options);
    expect(renderBacktestText(backtest, options).split("\n")[0]).toBe(headline);
    expect(renderBacktestPage(backtest, options)).toContain(`<h2>${headline}</h2>`);
    expect(JSON.parse(renderBacktestJson(backtest, options)).verdict).toMatchObject({ headline, now, after });
  });

  test("says plainly when it costs more, and what that buys", () => {
    const { headline, details, monthlySaving } = summarizeBacktest(
      staged(HELPS, {}, { forewarm: row(250, 0.004) }),
      options,
    );
    expect(headline).toContain(
      "That costs $3,000 a month more (range $1,800 to $4,200), to cut late requests from 30% to 0.4%.",
    );
    expect(monthlySaving).toBe(-3000);
    expect(details[0]).toMatch(/^The extra \$3,000 a month keeps about 1\d\d,\d{3} requests from being late/);
  });

  test("and when it saves by being later", () => {
    expect(summarizeBacktest(staged(HELPS, {}, { forewarm: row(100, 0.35) }), options).headline).toContain(
      "but late requests rise from 30% to 35%",
    );
  });

  test("names the late cost that asks for clearly more late requests", () => {
    const backtest = staged(HELPS, { settings: { ...settings, lateCost: 1 } }, { forewarm: row(100, 0.5) });
    expect(summarizeBacktest(backtest, options).details[0]).toMatch(/^Clearly more.*your late-cost of 1 is below/);
  });

  const verdictOf = (backtest) => JSON.parse(renderBacktestJson(backtest, options)).verdict;

  test("splits the saving into parts that add up, and names each change", () => {
    const tuned = { "forewarm-tuned": row(120, 0.005, { base: 0, scaleIn: "emptiest-node" }) };
    const backtest = staged({ code: "helps", advised: "forewarm-tuned" }, {}, tuned);
    const changes = ["minReplicaCount from 1 to 0", "scale-in from unset to emptiest-node"];
    expect(verdictOf(backtest)).toMatchObject({
      monthlySaving: 4800,
      split: [
        { name: "tuning", changes, monthlyDollars: 1800, lateShare: 0.32 },
        { name: "floors", monthlyDollars: 3000, lateShare: 0.005 },
      ],
    });
    const text = renderBacktestText(backtest, options);
    expect(text).toMatch(/Tuning KEDA +\$1,800 .*\nforewarm's floors +\$3,000 .*\nIn all +\$4,800 /);
    expect(text).toContain("Without forewarm, setting minReplicaCount to 4 comes to $10,800 a month, with 10% late.");
    expect(text).not.toContain("Floors add little");
    expect(renderBacktestText({ ...backtest, withoutFloors: row(125, 0.006) }, options)).toContain("Floors add little");
  });

  test("prints the headline's figure as the table's total, to the dollar", () => {
    const rows = { keda: row(200.01, 0.3), forewarm: row(150.005, 0.004) };
    expect(renderBacktestText(staged(HELPS, {}, rows), options)).toMatch(/saves \$3,000 .*floors +\$3,000 /s);
  });

  test("against a well-tuned KEDA, names no change from settings that the user never had", () => {
    const assumed = { basis: "assumed", assumed: true, withoutFloors: row(400, 0.3) };
    const splitOf = (advised) => verdictOf(staged({ code: "helps", advised, baseline: "keda-tuned" }, assumed)).split;
    expect(splitOf("forewarm")).toMatchObject([{ changes: [], monthlyHours: 0 }, { monthlyHours: 900 }]);
    expect(splitOf("forewarm-tuned")).toMatchObject([
      { changes: ["minReplicaCount from 1 to 0"], monthlyHours: 0 },
      { monthlyHours: 1800 },
    ]);
  });

  test("credits a change of trigger to tuning, and nothing to floors", () => {
    const signal = { "keda-signal": row(100, 0.01) };
    const { headline, split } = verdictOf(
      staged({ code: "tune-keda", advised: "keda-signal" }, { withoutFloors: undefined }, signal),
    );
    expect(headline).toMatch(/^Change KEDA's trigger/);
    expect(split).toMatchObject([
      { changes: ["a trigger on the requests that wait or run"], monthlyDollars: 6000 },
      { monthlyDollars: 0 },
    ]);
  });

  test("widens the range by a stress, by the real replicas, and by days that differ", () => {
    const low = (more, rows) => verdictOf(staged(HELPS, more, rows)).range.low.monthlyHours / 30;
    const stressed = { slower: { billedHours: 170, lateShare: 0.01 } };
    const check = { observedHours: 100, simulatedHours: 112, span: 86_400, against: "keda", fits: [] };
    const twoDays = (hours, first, second) => ({
      ...row(hours, 0),
      timeline: { billed: new Int32Array(2880).fill(first).fill(second, 1440) },
    });
    expect(low()).toBeCloseTo(50 - 16);
    expect(low({}, { forewarm: { ...row(150, 0), stressed } })).toBeCloseTo(30 - 16);
    expect(low({ check })).toBeCloseTo(50 - 24);
    // The days save 0 and 48 hours, so the standard error of their sum is 48.
    expect(low({}, { keda: twoDays(192, 4, 4), forewarm: twoDays(144, 4, 2) })).toBeCloseTo(
      48 - Math.hypot(0.08 * 192, 96),
    );
  });

  test("names a monthly pattern and its next date", () => {
    const monthlyPeak = { pattern: "day 15 of the month", at: Date.UTC(2026, 3, 15) / 1000 };
    expect(verdictOf(staged(HELPS, { monthlyPeak })).details.join(" ")).toMatch(
      /day 15 of the month.*2026-04-15 09:00/,
    );
  });

  test("leaves the table of late costs to a flag", () => {
    expect(renderBacktestText(real, options)).not.toContain("late-cost 300");
    expect(renderBacktestText(real, { ...options, showsDial: true })).toContain("late-cost 300");
  });

  test.each([
    ["no-help", "keda", /forewarm will not help this workload/],
    ["tune-keda", "keda-tuned", /^Set KEDA's minReplicaCount to 4\. That saves \$1,200 a month/],
    ["over-capacity", "keda", /all 100 always on, 25% of requests are late/],
  ])("of %s never switches forewarm on", (code, advised, headline) => {
    const backtest = staged({ code, advised });
    expect(summarizeBacktest(backtest, options).headline).toMatch(headline);
    expect(modeOf(backtest)).toBe("observe");
  });

  test("says so when forewarm would do harm, and claims no saving", () => {
    const summary = (gain) => summarizeBacktest(staged({ code: "no-help", advised: "keda", gain }), options);
    expect(summary(0.02).headline).toContain("gains under 5% on a well-tuned KEDA");
    expect(summary(-0.2)).toMatchObject({ headline: expect.stringContaining("does worse than"), monthlySaving: 0 });
  });

  test("warns of a cron schedule's share, a low maximum, a higher threshold, a short history and gaps", () => {
    const weak = { gapShare: 0.4, training: { from: 0, to: 86_400 }, peakReplicas: 130 };
    const blunt = { forewarm: row(150, 0, { scaling: withQueueLength(settings.scaling, 4) }) };
    expect(
      summarizeBacktest(staged({ ...HELPS, cronShareOfGain: 0.8 }, weak, blunt), options).details.join(" "),
    ).toMatch(
      /cron schedule gets 80%.*needs 130 replicas.*higher queueLength.*under a week.*40% of the scored history/,
    );
  });
});

describe("dollars", () => {
  const check = { observedHours: 100, simulatedHours: 200, span: 86_400, against: "keda", observed: real.load };
  const fit = { suspect: "throughput", agrees: true, settings: { throughput: 0.21 } };
  const unknown = { label: "0", type: "datadog", signal: "unknown", why: "its query is not known" };

  test.each([
    [{ basis: "assumed", assumed: true }, /KEDA's settings are assumed.*--manifest FILE would firm it up/],
    [
      { basis: "assumed", settings: settingsOf({}, { triggers: [unknown] }) },
      /The datadog trigger "0" is not modelled, because its query is not known.*--replicas FILE/,
    ],
    [
      { basis: "contradicted", check: { ...check, agrees: false, fits: [fit] } },
      /200 replica-hours where 100 really.*--throughput 0.21/,
    ],
  ])("are withheld from a basis of $basis, which says what would mend that", (more, restsOn) => {
    const backtest = staged({ ...HELPS, baseline: "keda-tuned" }, more);
    const { verdict } = JSON.parse(renderBacktestJson(backtest, options));
    expect(verdict).toMatchObject({ monthlySaving: null, now: { policy: "keda-tuned", monthlyDollars: null } });
    expect(verdict.restsOn).toMatch(restsOn);
    expect(JSON.stringify(verdict) + renderBacktestText(backtest, options)).not.toContain("$");
    expect(renderBacktestPage(backtest, options).split("<script>")[0]).not.toContain("$");
  });
});

describe("an SLO", () => {
  function sloBacktest(held) {
    const outcome = (lateShare) => ({ lateShare, billedHours: 50 });
    const chosen = row(160, 0.006, { lateCost: 100 });
    const choice = { ...chosen, earlier: outcome(0.005), later: outcome(held ? 0.008 : 0.02), held };
    const slo = { lateShare: 0.01, earlier: real.training, later: real.scored, keda: choice, forewarm: choice };
    return staged(HELPS, { slo: { ...slo, advised: "forewarm", held } }, held ? { slo: chosen } : {});
  }

  test("that held gives its setting and its bill", () => {
    expect(summarizeBacktest(sloBacktest(true), options).headline).toMatch(
      /^To serve 99% of requests within 30s, switch forewarm on at late-cost 100\. That saves \$2,400 a month/,
    );
    expect(buildAdvice(sloBacktest(true)).annotations).toMatchObject({
      "forewarm.dev/mode": "active",
      "forewarm.dev/late-cost": "100",
    });
  });

  test("that KEDA meets as it is credits nothing to floors", () => {
    const backtest = sloBacktest(true);
    const unchanged = { ...backtest, slo: { ...backtest.slo, advised: "keda" } };
    const { headline, split } = JSON.parse(renderBacktestJson(unchanged, options)).verdict;
    expect([headline, split]).toEqual(["Leave the scaling to KEDA, which serves 99% of requests within 30s.", []]);
  });

  test("that was missed offers no setting", () => {
    expect(summarizeBacktest(sloBacktest(false), options).headline).toMatch(/No setting that was tried serves 99%/);
    const { changes, annotations } = buildAdvice(sloBacktest(false));
    expect([changes, annotations]).toEqual([[], { "forewarm.dev/mode": "observe" }]);
  });
});

describe("the advice", () => {
  test("ends with annotations that give back the simulated settings, under a sentence that names their mode", () => {
    const text = renderBacktestText(staged(HELPS), options);
    const { annotations } = parse(text.slice(text.indexOf("\nmetadata:"))).metadata;
    expect(annotations).toMatchObject({ "forewarm.dev/mode": "active", "forewarm.dev/price": "2" });
    expect(text).not.toContain("observe");
    expect({ ...withAnnotations(readAnnotations(annotations)), scaling: settings.scaling }).toEqual(settings);
  });

  test("to drop the minimum also overrides an earlier base-replicas", () => {
    const { changes, annotations } = buildAdvice(staged({ code: "helps", advised: "forewarm-tuned" }));
    expect(changes).toMatchObject([{ field: "spec.minReplicaCount", from: 1, to: 0 }]);
    expect(annotations["forewarm.dev/base-replicas"]).toBe("0");
  });

  test("for a schedule is the triggers that were simulated", () => {
    const { code } = listSteps(staged({ code: "tune-keda", advised: "keda-cron" })).find(({ text }) =>
      /triggers/.test(text),
    );
    expect(parse(code).triggers).toMatchObject([
      { type: "cron", metadata: { timezone: "UTC", start: "54 1,7,13,19 * * *", end: "30 2,8,14,20 * * *" } },
    ]);
  });

  test.each([
    [{ lacksDemand: true }, /^Add forewarm.dev\/demand, then switch forewarm on/],
    [{ assumedTrigger: true }, /^Try forewarm in observe mode/],
    [{ refusal: "Set rollout.strategy: gradual" }, /^Mend the manifest, then.*rollout.strategy/s],
  ])("is never active for a target that the service would set aside, or whose trigger is a guess", (facts, text) => {
    expect(modeOf(staged(HELPS, facts))).toBe("observe");
    expect(renderBacktestText(staged(HELPS, facts), options)).toMatch(text);
  });
});

test("the cards of the peaks show the advised policy", () => {
  const page = renderBacktestPage(staged({ code: "tune-keda", advised: "keda-tuned" }), options);
  const [, caption] = /<figcaption>(.*?)<\/figcaption>/.exec(page);
  expect(caption).toMatch(/KEDA as configured: .*KEDA, well tuned: /);
  expect(caption).not.toContain("forewarm");
});

test.each([renderBacktestText, renderBacktestPage, renderBacktestJson])(
  "%o labels generated data, and no other",
  (render) => {
    expect(render(real, { ...options, generated: true })).toContain("on generated demand");
    expect(render(real, options)).not.toContain("on generated");
  },
);

test("a share is never rounded to none, to all, or across an SLO", () => {
  expect([0, 0.00001, 0.01234, 0.999, 1].map(formatShare)).toEqual(["0%", "<0.01%", "1.2%", ">99%", "100%"]);
  expect([0.01, 0.01001].map(formatInTime)).toEqual(["99%", "98.99%"]);
});
