import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scheduledBatch } from "../../src/fleet/requests/generated-demand.ts";
import { Simulation } from "../../src/fleet/simulate.ts";
import { DAY, MINUTE } from "../../src/series/time.ts";
import { csvOf, historyOf, START, settingsOf } from "../support/backtests.ts";
import { buildCli } from "../support/built-cli.ts";
import { launchChromium } from "../support/chromium.ts";
import { scratchFolder } from "../support/cli.ts";

const NAME = `<img src=x onerror="document.title=1"> & a_name_too_long_for_one_line_of_a_narrow_screen.csv`;
const PATIENT = { timeout: 30_000 };
const OTHER = "<img src=y>.yaml";
const { folder, fileOf } = scratchFolder();
const report = pathToFileURL(join(folder, "report.html")).href;
let browser: Awaited<ReturnType<typeof launchChromium>>;
let page: Awaited<ReturnType<typeof browser.newPage>>;
const trouble = [];

// The report comes from the one-file bundle, run far from any node_modules, on its threads.
beforeAll(async () => {
  const history = historyOf(scheduledBatch, 6);
  fileOf(NAME, csvOf(history));
  fileOf(OTHER, readFileSync("infra/examples/compare/static.yaml", "utf8"));
  // Replicas that agree with the simulation, because a contradicted report has no charts of lateness.
  const ran = new Simulation(history, { from: START, to: START + 6 * DAY }).runInDetail([], settingsOf()).timeline;
  fileOf("real.csv", csvOf({ start: START, step: MINUTE, values: Array.from(ran.replicas, (each) => each / MINUTE) }));
  const settings = ["--throughput", "0.1", "--queue-length", "1", "--price", "4", "--timezone", "Asia/Tokyo"];
  const flags = [...settings, "--slo", "95", "--replicas", "real.csv", "--compare", OTHER];
  const { code, stderr } = await buildCli(folder, {}).run("backtest", NAME, ...flags, "--report", "report.html");
  expect(code, stderr).toBe(0);
  browser = await launchChromium();
  // One tab for all, because a new one takes longer than any test here.
  page = await browser.newPage({ offline: true });
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("request", (request) => request.url() !== report && trouble.push(request.url()));
});

afterAll(() => browser?.close());

async function open({ colorScheme = "light", viewport = { width: 1100, height: 900 } } = {}) {
  await page.goto("about:blank");
  await page.emulateMedia({ media: "screen", colorScheme });
  await page.setViewportSize(viewport);
  trouble.length = 0;
  await page.goto(report);
}

/** For each chart, whether any of it is drawn in the colour that the page gives to `name` at present. */
const chartsWithColour = (selector, name) =>
  page.$$eval(
    selector,
    (canvases, name) => {
      const hex = getComputedStyle(document.body).getPropertyValue(`--${name}`).slice(1);
      const wanted = Number.parseInt(hex, 16);
      return canvases.map((canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        for (let i = 0; i < data.length; i += 4)
          if (((data[i] << 16) | (data[i + 1] << 8) | data[i + 2]) === wanted) return true;
        return false;
      });
    },
    name,
  );

/** The timeline and four peaks. */
const OVER_TIME = "#timeline canvas, .peak canvas";
const FIVE_CHARTS = Array(5).fill(true);

test.each(["light", "dark"])("offline and in %s, every chart is drawn", async (colorScheme) => {
  await open({ colorScheme });
  const { now, after } = JSON.parse(await page.textContent("#data"));
  expect(await chartsWithColour(OVER_TIME, now.name)).toEqual(FIVE_CHARTS);
  expect(await chartsWithColour(OVER_TIME, after.name)).toEqual(FIVE_CHARTS);
  expect(await chartsWithColour("#curve canvas, #compared canvas", "static")).toEqual([true, true]);
  expect(await chartsWithColour("#check canvas", "keda")).toEqual([true]);
  expect(await page.getAttribute("#curve", "aria-description")).toContain("the SLO, at 5% late");
  expect(trouble).toEqual([]);
});

test("the page and its charts follow a change of colour scheme", async () => {
  await open({ colorScheme: "light" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  expect(await background()).not.toBe(light);
  await expect.poll(() => chartsWithColour(OVER_TIME, "keda"), PATIENT).toEqual(FIVE_CHARTS);
});

test("the verdict and its basis are on a laptop's first screen", async () => {
  await open({ viewport: { width: 1280, height: 720 } });
  const { y, height } = await page.locator("#verdict").boundingBox();
  expect(y + height).toBeLessThan(720);
  expect(await page.textContent("#verdict")).toMatch(
    /a month.*\(.*\$.*Saved.*Late requests.*Basis: checked.*waits over 30s/s,
  );
});

test("a point of the chart of cost names itself under the pointer", async () => {
  await open();
  const plot = page.locator("#curve .u-over");
  // The static fleet is never late, and nothing costs more.
  await plot.hover({ position: { x: 20, y: 14 } });
  expect(await page.locator("#curve").getByRole("tooltip").textContent()).toMatch(
    /Static fleet for the peak: \$[\d,]+, .*late/,
  );
});

test("in print, every chart fits the paper", async () => {
  await open();
  await page.emulateMedia({ media: "print", colorScheme: "dark" });
  await expect
    .poll(() => page.$$eval("canvas", (all) => Math.max(...all.map((each) => each.clientWidth))), PATIENT)
    .toBeLessThan(690);
  expect(await page.evaluate(() => getComputedStyle(document.body).color)).toBe("rgb(28, 31, 36)");
});

test("on a phone nothing scrolls sideways, not even the table", async () => {
  await open();
  await page.click("#policies summary");
  await page.setViewportSize({ width: 360, height: 740 });
  const overflows = () =>
    page.$$eval("html, .scroll", (all) => all.some((each) => each.scrollWidth > each.clientWidth));
  await expect.poll(overflows, PATIENT).toBe(false);
});

test("the timeline zooms by its buttons and by dragging, in the workload's time zone", async () => {
  await open();
  const view = () => page.getAttribute("#timeline", "aria-description");
  await page.getByRole("button", { name: "All", exact: true }).click();
  await expect.poll(view, PATIENT).toBe("5 Mar 09:00 to 8 Mar 08:59");

  const plot = page.locator("#timeline .u-over");
  await plot.scrollIntoViewIfNeeded();
  const { x, y, width } = await plot.boundingBox();
  await page.mouse.move(x + width * 0.35, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + width * 0.45, y + 50, { steps: 4 });
  await page.mouse.up();
  await expect.poll(view, PATIENT).toMatch(/^6 Mar 1\d:\d\d to 6 Mar \d\d:\d\d$/);
});

test("a file's name stays text", async () => {
  await open();
  expect(await page.textContent("h1")).toBe(NAME);
  expect(await page.title()).toBe(`forewarm backtest: ${NAME}`);
  expect(await page.textContent("#compared-section tbody")).toContain(OTHER);
  expect(await page.locator("img").count()).toBe(0);
});
