import { expect, test } from "vitest";
import { renderWidget } from "../../../src/api/widget/widget.tsx";
import { gatewayTo, HOLD, NOW, portsWith, RENDER } from "../../support/api.ts";
import { addIdleHours } from "../../support/record.ts";
import { busyWorld, MARKUP, widgetEvent } from "../../support/widget.ts";

const drawn = async (status, event = widgetEvent()) => renderWidget(await portsWith([status]), event);

test("it draws the band, the floor, each occurrence of an override, and the decisions with their reasons", async () => {
  const html = await renderWidget(await busyWorld(), widgetEvent());
  expect(html).toMatch(/<polygon points="[\d., ]{1000,}"/);
  expect([...html.matchAll(/<title>(\w+)/g)].map(([, kind]) => kind)).toEqual([
    "hold",
    "hold",
    "hold",
    "scale",
    "suspend",
  ]);
  expect(html).toMatch(/floor, set and planned.*load test \(OnCall\/night-shift\).*Decided.*peak-ahead/);
  expect(html).not.toMatch(/NaN|undefined|Infinity/);
});

test("it draws the last day's demand left of now, and marks the overrides that are in force", async () => {
  const ports = await portsWith();
  await addIdleHours(ports.table, NOW - 3 * 3600, 5);
  const call = gatewayTo(ports);
  await call("POST", `${RENDER}/overrides`, HOLD);
  await call("POST", `${RENDER}/overrides`, { ...HOLD, replicas: 30, from: "2026-03-13T00:00:00Z" });
  const html = await renderWidget(ports, widgetEvent());
  // 21 and 23 hours into 72, on an axis up to 6.
  expect(html).toMatch(/<path d="M379.3 4[78][.\d]*L.*?L409.6 4[78][.\d]*" fill="none" stroke="#16191f"/);
  expect(html.match(/In force: [^<]*/g)).toEqual(["In force: hold 20 (launch)"]);
  expect(html).toMatch(/hold 20<.*>active<.*hold 30<.*>scheduled</);
});

test("it says what would have been done in observe mode, and when the service has stopped", async () => {
  expect(await drawn({ mode: "observe", at: NOW - 1200 })).toMatch(
    /floor would be 1.*No tick for 20m.*floor that would be set/,
  );
});

test("an invalid target is drawn with no forecast, and its tenant's text stays text", async () => {
  const unknown = { mode: undefined, base: undefined, ceiling: undefined, leadTime: undefined, timezone: undefined };
  const html = await drawn({ ...unknown, state: "set-aside", floor: 0, message: MARKUP, warnings: [MARKUP] });
  expect(html).toContain("No forecast yet");
  expect(html).not.toMatch(/<img|NaN|undefined/);
});

test.each([
  [{ describe: true }, /^## forewarm.*target: media\/render/s],
  [null, /Choose a target/],
  [widgetEvent({}, "CHOOSE_A_TARGET"), /Choose a target/],
  [widgetEvent({}, MARKUP), /Choose a target/],
  [widgetEvent({}, "media/gone"), /no target media\/gone/],
  [widgetEvent({ theme: "sepia", width: "wide" }), /<svg width="1164"/],
])("the event %j gets a useful reply", async (event, reply) => {
  expect(await drawn({}, event)).toMatch(reply);
});
