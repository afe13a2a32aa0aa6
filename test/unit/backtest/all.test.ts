import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import Papa from "papaparse";
import { expect, test, vi } from "vitest";
import { fleetInFolder } from "../../../src/backtest/io/all/folder.ts";
import { renderRankingCsv, renderRankingPage, renderRankingText } from "../../../src/backtest/io/all/output.tsx";
import { runHere } from "../../../src/backtest/jobs.ts";
import { byGain } from "../../../src/backtest/report/ranking.ts";
import { MINUTE } from "../../../src/series/time.ts";
import { csvOf, START } from "../../support/backtests.ts";
import { forewarm, scratchFolder } from "../../support/cli.ts";
import { manifestOf, writeTarget } from "../../support/fleet-folder.ts";
import { MARKUP } from "../../support/widget.ts";

// Each thread would compile the source again. The integration tests run the built command, with its threads.
vi.mock("../../../src/backtest/io/workers.ts", () => ({
  startWorkers: () => ({ run: runHere, stop: async () => {} }),
}));

const { folder: root } = scratchFolder();
const level = (rate) => csvOf({ start: START, step: MINUTE, values: new Float64Array(10).fill(rate) });

function folderOf(name, files) {
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name, file)), { recursive: true });
    writeFileSync(join(root, name, file), text);
  }
  return join(root, name);
}

test("--all prices a folder's target by its annotation, links to a report that agrees, and says what it skipped", async () => {
  const folder = folderOf("fleet", {
    "bare.yaml": manifestOf("bare"),
    "unsized.yaml": manifestOf("unsized", { annotations: { throughput: undefined } }),
    "unsized.csv": level(1),
    "typo.yaml": manifestOf("typo", { annotations: { price: "dear" } }),
    "garbled.yaml": manifestOf("garbled"),
    "garbled.csv": "nothing to see",
    "broken.yaml": "a: [",
    "stray.csv": level(1),
  });
  writeTarget(folder, "dear");
  const period = ["--from", "2026-03-04T12:00Z", "--price", "1"];
  const run = await forewarm("backtest", "--all", folder, ...period, "--json", "--report", join(root, "fleet.html"));
  const { targets, skipped } = JSON.parse(run.stdout);
  expect(targets).toMatchObject([{ target: "media/dear", basis: "configured" }]);
  expect(targets[0].monthlySaving).toBeGreaterThan(0);
  expect(targets[0].monthlySaving).toBeCloseTo(4 * targets[0].monthlyHoursSaved, 3);
  const page = readFileSync(join(root, targets[0].report), "utf8");
  expect(page).toContain(`$${Math.round(targets[0].now.monthlyDollars).toLocaleString("en-US")}`);
  expect(readFileSync(join(root, "fleet.html"), "utf8")).toContain('href="fleet-reports/media_dear.html"');
  expect(skipped.map(({ name, why }) => `${name}: ${why}`)).toEqual(
    [
      /^broken.yaml: line 1/,
      /^media\/bare: it has no history.*media_bare.csv/,
      /^media\/garbled: garbled.csv: /,
      /^media\/typo: .*price/,
      /^media\/unsized: its throughput/,
      /^stray.csv: /,
    ].map((form) => expect.stringMatching(form)),
  );
});

test("each target gets the history that is named after it, and none where that is in doubt", async () => {
  const folder = folderOf("names", {
    "all.yaml": ["media", "ads"]
      .flatMap((namespace) => ["twin", "rival"].map((name) => manifestOf(name, { namespace })))
      .join("---\n"),
    "data/media_twin.csv": level(1),
    "data/ads/twin.csv": level(2),
    "data/rival.csv": level(3),
    "own/scaler.yml": manifestOf("own"),
    "own/history.csv": level(4),
    "own/replicas.csv": level(1),
    "a.yaml": manifestOf("twice"),
    "b.yaml": manifestOf("twice"),
    ".git/hidden.yaml": manifestOf("hidden"),
  });
  vi.spyOn(console, "error").mockReturnValue();
  const { candidates, skipped } = await fleetInFolder(folder, new Command().setOptionValue("unit", "count"));
  const found = candidates.map(({ id, load }) =>
    load().then(
      ({ history, replicas }) => [id, [history.values[0], replicas?.values[0]]],
      () => [id, "none"],
    ),
  );
  expect(Object.fromEntries(await Promise.all(found))).toEqual({
    "media/twin": [1, undefined],
    "ads/twin": [2, undefined],
    "media/own": [4, 60],
    "media/rival": "none",
    "ads/rival": "none",
  });
  expect(skipped.map(({ name }) => name)).toEqual(["media/twice", "data/rival.csv"]);
});

test("a loss is ranked below the gains and said in the headline, and names stay text in every form", () => {
  const month = { monthlyHours: 100, monthlyDollars: 400, lateShare: 0.1 };
  const targets = [
    ["a/unpriced", undefined],
    ["a/loss", -50],
    [MARKUP, 300],
  ]
    .map(([target, monthlySaving]) => ({
      target,
      monthlySaving,
      monthlyHoursSaved: 1,
      now: month,
      after: month,
      action: "activate",
      verdict: "helps",
      basis: "configured",
      headline: MARKUP,
      notes: [],
      report: MARKUP,
    }))
    .sort(byGain);
  const ranking = { name: MARKUP, targets, pools: [], skipped: [{ name: "=1+1\u001b.csv", why: MARKUP }] };
  expect(renderRankingText(ranking)).toMatch(
    /saves \$300 a month on 1 target, and spends \$50.00 a month more.*not checked against real replicas.*\$300.*-\$50.00.*No price is known for 1 target.*=1\+1\?/s,
  );
  expect(renderRankingText(ranking)).toMatch(
    /Advice activate: switch forewarm on.\n +Verdict helps: .*\n +Basis configured: /,
  );
  expect(renderRankingText({ ...ranking, skipped: ["a", "b"].map((name) => ({ name, why: "one cause" })) })).toMatch(
    /\n {2}a, b: one cause$/,
  );
  const contradicted = { ...ranking, targets: [{ ...targets[0], basis: "contradicted" }] };
  expect(renderRankingText(contradicted)).not.toContain("helps");
  expect(renderRankingPage(ranking)).not.toContain("<img");
  expect(
    Papa.parse(renderRankingCsv(ranking), { header: true }).data.map((row) => [row.target, row.monthlySaving]),
  ).toEqual([
    [MARKUP, "300"],
    ["a/loss", "-50"],
    ["a/unpriced", ""],
    ["'=1+1?.csv", ""],
  ]);
});

test.each([
  [["--all", join(root, "absent")], /needs a folder/],
  [["--all", folderOf("empty", { "notes.md": "" })], /holds no autoscaler/],
  [["history.csv", "--csv"], /--csv needs --all/],
])("backtest %j is refused", (args, message) => expect(forewarm("backtest", ...args)).rejects.toThrow(message));
