import { describe, expect, test, vi } from "vitest";
import { HISTORY_SPAN } from "../../../src/floor/fit/fit.ts";
import { MAX_OVERRIDES, MAX_WRITES_AN_HOUR } from "../../../src/overrides/rules.ts";
import { getOverrides } from "../../../src/overrides/store.ts";
import { HOUR } from "../../../src/series/time.ts";
import { deleteStatus } from "../../../src/status/store.ts";
import { CALLER, gatewayTo, HOLD, portsWith, RENDER } from "../../support/api.ts";
import { scenario } from "../../support/scenario.ts";

const OVERRIDES = `${RENDER}/overrides`;
const KEY = { partition: "overrides", sort: "media/render" };
const SCALE = { kind: "scale", factor: 2, duration: 3600, reason: "TV spot" };
const SUSPEND = { kind: "suspend", duration: 3600, reason: "incident" };
const recurring = (fields) => ({
  ...HOLD,
  recurrence: { cron: "0 9 * * *", timezone: "UTC", duration: 600, ...fields },
});

async function api(targets) {
  const ports = await portsWith(targets);
  const call = gatewayTo(ports);
  return {
    ...ports,
    call,
    create: (body, key) => call("POST", OVERRIDES, body, { headers: { "idempotency-key": key } }),
    cancel: ({ body }) => call("DELETE", `${OVERRIDES}/${body.override.id}`),
    listed: async () => (await call("GET", OVERRIDES)).body.overrides,
    events: ports.publisher.published.events,
  };
}

describe("an override", () => {
  test("has an end on the server's clock, a reason and its caller, and starts a tick", async () => {
    const { create, listed, events } = await api();
    const { status, body } = await create(HOLD);
    const [now, to] = ["2026-03-12T08:00:00Z", "2026-03-12T10:00:00Z"];
    const { id } = body.override;
    const override = {
      id,
      target: "media/render",
      kind: "hold",
      state: "active",
      replicas: 20,
      from: now,
      to,
      reason: "launch",
      caller: CALLER,
      createdAt: now,
    };
    expect([status, body]).toEqual([201, { now, override, changed: true, applies: "now", warnings: [] }]);
    expect(await listed()).toEqual([override]);
    const detail = {
      target: "media/render",
      at: now,
      action: "created",
      id,
      kind: "hold",
      by: CALLER,
      reason: "launch",
    };
    expect(events).toEqual([{ type: "OverrideChanged", detail }]);
  });

  test("stands when its event cannot be published, and applies at the next tick", async () => {
    const { create, listed, publisher } = await api();
    vi.spyOn(publisher, "events").mockRejectedValue(new Error("EventBridge is down"));
    expect(await create(HOLD)).toMatchObject({ status: 201, body: { applies: "next-tick" } });
    expect(await listed()).toHaveLength(1);
  });

  test("is scheduled, then active, and gone at its end though the table still has it", async () => {
    const { create, listed, clock, table } = await api();
    await create({ ...HOLD, from: "2026-03-12T10:00:00+01:00" });
    const states = [];
    for (const wait of [HOUR - 1, 1, 2 * HOUR - 1, 1]) {
      await clock.sleep(wait);
      states.push((await listed())[0]?.state);
    }
    expect(states).toEqual(["scheduled", "active", "active", undefined]);
    expect(await table.get(KEY)).toBeDefined();
  });

  test("that excludes reaches back from now, and stands for as long as a fit reads its range", async () => {
    const { create, listed, clock } = await api();
    await create({ kind: "exclude", duration: HOUR, reason: "load test" });
    await clock.sleep(HISTORY_SPAN - HOUR);
    await create(HOLD);
    expect((await listed())[0]).toMatchObject({
      from: "2026-03-12T07:00:00Z",
      to: "2026-03-12T08:00:00Z",
      state: "active",
    });
  });

  test("is cancelled once however often that is asked, even after its target has left", async () => {
    const { create, cancel, table, events } = await api();
    const made = await create(HOLD);
    await deleteStatus(table, "media/render");
    expect((await cancel(made)).body).toMatchObject({ changed: true, override: { state: "cancelled" } });
    expect(await cancel(made)).toMatchObject({ status: 200, body: { changed: false } });
    expect(events.map(({ detail }) => detail.action)).toEqual(["created", "cancelled"]);
    expect(await getOverrides(table, "media/render")).toEqual([]);
  });

  test("cannot be cancelled through another namespace, nor the switch through any", async () => {
    const { create, cancel, call, listed } = await api([{}, { target: "ads/render" }]);
    const { id } = (await create(HOLD)).body.override;
    expect((await call("DELETE", `/v1/namespaces/ads/targets/render/overrides/${id}`)).status).toBe(404);
    expect((await cancel(await call("POST", "/v1/suspensions", SUSPEND))).status).toBe(404);
    expect((await listed()).map(({ target }) => target)).toEqual(["*", "media/render"]);
  });

  test.each([
    [{ mode: "observe" }, HOLD, /observe mode/],
    [{ state: "paused" }, HOLD, /is paused/],
    [{ throughput: undefined }, SCALE, /no forecast/],
  ])("on a target with %o is accepted with a warning", async (status, body, warning) => {
    expect((await (await api([status])).create(body)).body.warnings).toEqual([expect.stringMatching(warning)]);
  });
});

describe("a retry with the same key", () => {
  test("creates nothing, also later, in another order, and after a cancellation", async () => {
    const { create, cancel, listed, clock, events } = await api();
    const first = await create(HOLD, "key");
    await clock.sleep(90);
    const again = await create({ reason: "launch", ...HOLD }, "key");
    expect(again).toMatchObject({ status: 200, body: { changed: false, override: first.body.override } });
    await cancel(first);
    expect((await create(HOLD, "key")).body.override.state).toBe("cancelled");
    expect([await listed(), events.length]).toEqual([[], 2]);
  });

  test("but another request is a conflict", async () => {
    const { create } = await api();
    await create(HOLD, "key");
    expect((await create({ ...HOLD, replicas: 21 }, "key")).body).toMatchObject({ status: 409, code: "key-reused" });
  });

  test("at the same moment creates one", async () => {
    const { create, listed, events } = await api();
    const replies = await Promise.all([1, 2, 3].map(() => create(SCALE, "key")));
    expect(replies.map(({ body }) => body.override.id)).toEqual(Array(3).fill((await listed())[0].id));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
    expect([(await listed()).length, events.length]).toEqual([1, 1]);
  });
});

describe("the store", () => {
  test.each([
    ["times out", () => Promise.reject(new Error("timed out"))],
    ["is retried by the SDK, and so reports a conflict", async () => false],
  ])("finds its own write when that lands but %s", async (_, answer) => {
    const { create, listed, table, events } = await api();
    vi.spyOn(table, "putIf").mockImplementationOnce((item) => table.put(item).then(answer));
    expect((await create(SCALE)).status).toBe(201);
    expect([(await listed()).length, events.length]).toEqual([1, 1]);
  });

  test("reports a write that did not land, and announces nothing", async () => {
    const { create, table, events } = await api();
    vi.spyOn(table, "putIf").mockRejectedValue(new Error("timed out"));
    expect([(await create(HOLD)).status, events]).toEqual([500, []]);
  });

  test("loses none of several writes at once, and lets only one of two rival factors in", async () => {
    const { create, listed } = await api();
    const replies = await Promise.all([HOLD, HOLD, SCALE, HOLD, SCALE, HOLD].map((body) => create(body)));
    expect(replies.flatMap(({ body }) => body.code ?? [])).toEqual(["overlapping-scale"]);
    expect(await listed()).toHaveLength(5);
    expect((await create({ ...SCALE, from: "2026-03-12T09:00:00Z" })).status).toBe(201);
  });

  test("takes as many writes at once as a target has room for, and refuses the rest by name", async () => {
    const { create, listed } = await api();
    const replies = await Promise.all(Array.from({ length: MAX_OVERRIDES + 20 }, () => create(HOLD)));
    expect(replies.flatMap(({ body }) => body.code ?? [])).toEqual(Array(20).fill("too-many-overrides"));
    expect(await listed()).toHaveLength(MAX_OVERRIDES);
  });

  test("takes an emergency suspension whatever was written before, and stays small", async () => {
    const { create, cancel, table } = await api();
    for (let made = 0; made < MAX_WRITES_AN_HOUR; made++) await cancel(await create(HOLD));
    expect((await create({ ...SUSPEND, from: "2026-03-13T08:00:00Z" })).status).toBe(201);
    for (let made = 0; made < 100; made++) await cancel(await create(SUSPEND));
    expect([(await create(SUSPEND)).status, (await create(SUSPEND)).status]).toEqual([201, 429]);
    expect(JSON.parse((await table.get(KEY)).body).entries).toHaveLength(122);
  });

  test("lists an override that was stored with a start before the year 0", async () => {
    const { create, listed, table } = await api();
    await create(recurring({}));
    const item = await table.get(KEY);
    await table.put({ ...item, body: item.body.replace(/"from":\d+/, '"from":-62167222800') });
    expect(await listed()).toMatchObject([{ from: "1970-01-01T00:00:00Z" }]);
  });

  test.each(["{", '{"version":3,"entries":[]}'])("never overwrites %s", async (body) => {
    const { create, table } = await api();
    await table.put({ ...KEY, body, revision: 1 });
    expect((await create(HOLD)).body).toMatchObject({ status: 500, code: "unreadable-overrides" });
    await expect(getOverrides(table, "media/render")).rejects.toThrow(/media\/render are damaged, or .* newer/);
    expect((await table.get(KEY)).body).toBe(body);
  });

  test("holds the cap against writers at once, and still takes a suspension", async () => {
    const { create } = await api();
    for (let made = 1; made < MAX_OVERRIDES; made++) await create(HOLD);
    const replies = await Promise.all([create(HOLD), create(HOLD)]);
    expect(replies.map(({ body }) => body.code)).toEqual([undefined, "too-many-overrides"]);
    expect((await create(SUSPEND)).status).toBe(201);
  });

  test("limits the rate of writes, says when to come back, and forgets what is long over", async () => {
    const { create, cancel, clock, table } = await api();
    for (let made = 0; made < MAX_WRITES_AN_HOUR; made++) await cancel(await create(HOLD));
    await clock.sleep(600);
    expect(await create(HOLD)).toMatchObject({ status: 429, headers: { "retry-after": "3000" } });
    await clock.sleep(3000);
    expect((await create(HOLD)).status).toBe(201);
    expect(JSON.parse((await table.get(KEY)).body).entries).toHaveLength(1);
  });
});

describe("bad input", () => {
  const ending = (to) => ({ ...HOLD, duration: undefined, to });
  test.each([
    ["body", "{", /valid JSON/],
    ["body", "[]", /JSON object/],
    ["body", "[".repeat(4000) + "]".repeat(4000), /JSON object/],
    ["kind", { ...HOLD, kind: "pin" }, /hold, scale, suspend or exclude/],
    ["replica", { ...HOLD, replicas: undefined, replica: 2 }, /not a field/],
    ["caller", { ...HOLD, caller: "someone else" }, /not a field/],
    ["replicas", { ...HOLD, replicas: 1.5 }, /whole number/],
    ["replicas", { ...HOLD, replicas: "20" }, /whole number/],
    ["replicas", { ...HOLD, replicas: 0 }, /at least 1/],
    ["factor", { ...SCALE, factor: 150 }, /at most 100/],
    ["reason", { ...HOLD, reason: undefined }, /says why/],
    ["reason", { ...HOLD, reason: " " }, /say why/],
    ["reason", { ...HOLD, reason: "\u001b[2J" }, /control characters/],
    ["reason", { ...HOLD, reason: "x".repeat(201) }, /at most 200/],
    ["from", { ...recurring({}), from: "0000-01-01T00:00:00+01:00" }, /1970 or later/],
    ["to", ending(undefined), /every override has an end/],
    ["to", ending("2026-03-12T09:00:00"), /with an offset/],
    ["to", ending("2026-02-30T09:00:00Z"), /ISO 8601/],
    ["to", ending("2026-03-12T08:00:00Z"), /in the past/],
    ["to", { ...ending("2026-03-13T00:00:00Z"), from: "2026-03-14T00:00:00Z" }, /after the start/],
    ["to", ending("2026-05-01T00:00:00Z"), /31d at most/],
    ["duration", { ...HOLD, to: "2026-03-13T00:00:00Z" }, /together with to/],
    ["duration", { ...HOLD, duration: 2 }, /at least 60/],
    ["duration", { ...HOLD, duration: 1e12 }, /at most 366d/],
    ["duration", { ...HOLD, from: "2028-01-01T00:00:00Z" }, /within 366d/],
    ["duration", { kind: "exclude", duration: 1e7, reason: "x" }, /31d at most/],
    ["duration", { kind: "exclude", from: "2025-01-01T00:00:00Z", duration: 60, reason: "x" }, /that a fit reads/],
    ["recurrence.cron", recurring({ cron: "61 9 * * *" }), /five fields.*61/],
    ["recurrence.cron", recurring({ cron: "0 0 9 * * *" }), /five fields/],
    ["recurrence.cron", recurring({ cron: "2026-03-12T09:00:00" }), /five fields/],
    ["recurrence.cron", recurring({ cron: "" }), /five fields/],
    ["recurrence.cron", recurring({ cron: "0 9 30 2 *" }), /never occurs/],
    ["recurrence.cron", recurring({ cron: "* * * * *" }), /at most 96/],
    ["recurrence.timezone", recurring({ timezone: "Berlin" }), /IANA/],
  ])("in %s is a 400 that names it (%#)", async (field, body, detail) => {
    const { create, table } = await api();
    expect((await create(body)).body).toMatchObject({ status: 400, field, detail: expect.stringMatching(detail) });
    expect(await table.get(KEY)).toBeUndefined();
  });

  test("of other kinds has a status of its own", async () => {
    const { create, call } = await api();
    const replies = await Promise.all([
      create({ ...HOLD, replicas: 40 }),
      create({ ...HOLD, replicas: 41 }),
      create({ ...HOLD, reason: "é".repeat(4100) }),
      create(HOLD, "two words"),
      call("POST", OVERRIDES, HOLD, { headers: { "content-type": "text/plain" } }),
      call("POST", "/v1/namespaces/media/targets/gone/overrides", HOLD),
      call("POST", "/v1/suspensions", { ...SUSPEND, kind: "hold" }),
    ]);
    expect(replies.map(({ status, body }) => [status, body.field])).toEqual([
      [201, undefined],
      [422, "replicas"],
      [413, "body"],
      [400, "Idempotency-Key"],
      [415, "Content-Type"],
      [404, "name"],
      [400, "kind"],
    ]);
  });
});

test("a factor that asks for more than the maximum is taken, with a warning", async () => {
  const { world, runTo } = scenario({ from: "08:00", spec: { maxReplicaCount: 50 } });
  await runTo("08:01");
  const warningsOf = async (factor, from) =>
    (await gatewayTo(world)("POST", OVERRIDES, { ...SCALE, factor, from, duration: 1800 })).body.warnings;
  const tooMany = [expect.stringMatching(/needs about 6\d replicas, but the floor of media\/render stops at 50/)];
  expect(await warningsOf(3, "2026-03-12T09:00:00Z")).toEqual(tooMany);
  expect(await warningsOf(3, "2026-03-20T09:00:00Z")).toEqual(tooMany);
  expect(await warningsOf(3, "2026-03-12T14:00:00Z")).toEqual([]);
  expect(await warningsOf(2, "2026-03-13T09:00:00Z")).toEqual([]);
});

test.each(["", "clé"])("the idempotency key %j is refused", async (key) => {
  const headers = { "idempotency-key": key };
  const { body } = await gatewayTo(await portsWith())("POST", `${RENDER}/overrides`, HOLD, { headers });
  expect(body).toMatchObject({ status: 400, field: "Idempotency-Key" });
});
