import { afterAll, expect, test } from "vitest";
import { renderWidget } from "../../src/api/widget/widget.tsx";
import { renderRankingPage } from "../../src/backtest/io/all/output.tsx";
import { renderSavingsPage } from "../../src/savings/io/output.tsx";
import { readRecord } from "../../src/savings/record-store.ts";
import { DAY } from "../../src/series/time.ts";
import { launchChromium } from "../support/chromium.ts";
import { addIdleHours, computeSavings } from "../support/record.ts";
import { ID, TODAY } from "../support/scenario.ts";
import { busyWorld, MARKUP, widgetEvent } from "../support/widget.ts";

/** The console's own. */
const BACKGROUNDS = { light: "rgb(255, 255, 255)", dark: "rgb(42, 46, 51)" };

/** CloudWatch strips scripts, frames and SVG's `use`. These are all that the widget needs. */
const TAGS = [
  "div",
  "table",
  "tbody",
  "tr",
  "th",
  "td",
  "svg",
  "path",
  "polygon",
  "polyline",
  "rect",
  "text",
  "tspan",
  "title",
];

const world = await busyWorld(MARKUP + "w".repeat(120));
const browser = await launchChromium();
afterAll(() => browser.close());

/** WCAG's ratio between two `rgb()` colours. */
function contrast(...colours) {
  const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = (colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => sum + weight * linear(Number(colour.match(/\d+/g)[i])), 0.05);
  const levels = colours.map(luminance);
  return Math.max(...levels) / Math.min(...levels);
}

function inspect() {
  const elements = [...document.querySelectorAll("body *")];
  const labels = [...document.querySelectorAll("svg text")].map((label) => ({
    text: label.textContent,
    box: label.getBoundingClientRect(),
  }));
  const chart = document.querySelector("svg").getBoundingClientRect();
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const lettered = elements.filter(
    (element) => element.firstChild?.nodeType === Node.TEXT_NODE && element.localName !== "title",
  );
  return {
    tags: [...new Set(elements.map((element) => element.localName))],
    attributes: [...new Set(elements.flatMap((element) => element.getAttributeNames()))],
    colours: [
      ...new Set(lettered.map((each) => getComputedStyle(each)[each instanceof SVGElement ? "fill" : "color"])),
    ],
    clipped: labels.filter(({ box }) => box.left < chart.left || box.right > chart.right).map(({ text }) => text),
    colliding: labels.filter((a) => labels.some((b) => a !== b && meet(a.box, b.box))).map(({ text }) => text),
    width: document.documentElement.scrollWidth,
    text: document.body.textContent,
  };
}

test.each([
  ["light", 1400],
  ["dark", 1400],
  ["light", 588],
  ["dark", 588],
])("in the %s theme at %i pixels it is legible, fits, and holds only what CloudWatch allows", async (theme, width) => {
  const page = await browser.newPage({ viewport: { width, height: 720 } });
  await page.setContent(
    `<!doctype html><body style="margin:10px">${await renderWidget(world, widgetEvent({ theme, width }))}`,
  );
  const seen = await page.evaluate(inspect);
  expect(seen).toMatchObject({ clipped: [], colliding: [], width, text: expect.stringContaining(MARKUP) });
  expect(seen.tags.sort()).toEqual(TAGS.toSorted());
  expect(seen.attributes.filter((name) => /^on|href|src/.test(name))).toEqual([]);
  expect(Math.min(...seen.colours.map((colour) => contrast(colour, BACKGROUNDS[theme])))).toBeGreaterThan(4.5);
});

test("the pages of savings and of a ranking fit a narrow screen, fetch nothing, and keep a name as text", async () => {
  await addIdleHours(world.table, TODAY - DAY);
  const range = { from: TODAY - DAY, to: TODAY };
  const [found] = computeSavings(await readRecord(world.table, ID, range));
  const savings = [{ ...found, target: MARKUP }];
  const month = { monthlyHours: 24_000, monthlyDollars: 96_000, lateShare: 0.21 };
  const ranked = { target: MARKUP, monthlySaving: 8200, monthlyHoursSaved: 2050, now: month, after: month, notes: [] };
  const targets = [{ ...ranked, action: "activate", verdict: "helps", basis: "checked", headline: "", report: "a" }];
  const levels = { all: 8, threeQuarters: 8, half: 16, quarter: 16, peak: 16 };
  const minutes = { times: [TODAY, TODAY + 60], now: [8, 16], after: [8, 16] };
  const pools = [{ pool: "a100", reserved: 8, targets: 1, now: levels, after: levels, minutes }];
  for (const html of [
    renderSavingsPage({ scope: undefined, range, savings, skipped: [] }),
    renderRankingPage({ name: "fleet", targets, skipped: [], pools }),
  ]) {
    const page = await browser.newPage({ viewport: { width: 360, height: 720 }, offline: true });
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.setContent(html);
    const seen = await page.evaluate(() => [document.documentElement.scrollWidth, document.body.textContent]);
    expect([...seen, requests]).toEqual([360, expect.stringContaining(MARKUP), []]);
    expect(await page.locator("#verdict .wide").evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);
  }
});

test("a target's widget fits a phone", async () => {
  const page = await browser.newPage({ viewport: { width: 390, height: 720 } });
  await page.setContent(`<!doctype html><body>${await renderWidget(world, widgetEvent({ width: 390 }))}`);
  expect(await page.evaluate(inspect)).toMatchObject({ clipped: [], colliding: [], width: 390 });
});
