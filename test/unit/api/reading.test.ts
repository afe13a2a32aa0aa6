import { expect, test, vi } from "vitest";
import { putStatus, recordDecision } from "../../../src/status/store.ts";
import { gatewayTo, HOLD, NOW, portsWith, RENDER, statusOf } from "../../support/api.ts";

const FLEET = ["ads/rank", "media/encode", "media/render", "media-2/render"].map((target) => ({ target }));

async function pagesOf(call, url, pick) {
  const pages = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const { body } = await call("GET", url + (cursor && `&cursor=${cursor}`));
    pages.push(pick(body));
    cursor = body.next;
  }
  return pages;
}

test("a target is listed with its mode, base, floor, reason, lead time, throughput and next change", async () => {
  const fields = { nextChange: { at: NOW + 3600, floor: 12 } };
  const { version: _, ...status } = statusOf();
  const { body } = await gatewayTo(await portsWith([fields]))("GET", "/v1/targets");
  expect(body).toEqual({
    now: "2026-03-12T08:00:00Z",
    targets: [{ ...status, at: "2026-03-12T08:00:00Z", nextChange: { at: "2026-03-12T09:00:00Z", floor: 12 } }],
  });
});

test("targets come in pages, and a namespace's list holds only its own", async () => {
  const call = gatewayTo(await portsWith(FLEET));
  const names = ({ targets }) => targets.map(({ target }) => target);
  expect(await pagesOf(call, "/v1/targets?limit=3", names)).toEqual([
    ["ads/rank", "media-2/render", "media/encode"],
    ["media/render"],
  ]);
  expect(await pagesOf(call, "/v1/namespaces/media/targets?limit=1", names)).toEqual([
    ["media/encode"],
    ["media/render"],
  ]);
});

test("overrides come in pages too, and a namespace's list holds only its own", async () => {
  const call = gatewayTo(await portsWith(FLEET));
  for (const { target } of FLEET)
    await call("POST", `/v1/namespaces/${target.replace("/", "/targets/")}/overrides`, HOLD);
  await call("POST", "/v1/suspensions", { duration: 60, reason: "incident" });
  const names = ({ overrides }) => overrides.map(({ target }) => target);
  expect((await pagesOf(call, "/v1/overrides?limit=1", names)).flat()).toEqual([
    "*",
    ...FLEET.map(({ target }) => target).sort(),
  ]);
  expect(names((await call("GET", "/v1/namespaces/media/overrides")).body)).toEqual(["media/encode", "media/render"]);
});

test("a last page of overrides that is exactly full has no cursor", async () => {
  const call = gatewayTo(await portsWith());
  await call("POST", `${RENDER}/overrides`, HOLD);
  expect(await pagesOf(call, "/v1/overrides?limit=1", ({ overrides }) => overrides.length)).toEqual([1]);
});

test("a cursor from another namespace is refused", async () => {
  const call = gatewayTo(await portsWith(FLEET));
  const { next } = (await call("GET", "/v1/targets?limit=1")).body;
  for (const list of ["targets", "overrides", "targets/render/decisions"])
    expect((await call("GET", `/v1/namespaces/media/${list}?cursor=${next}`)).body).toMatchObject({
      status: 400,
      field: "cursor",
    });
});

test("decisions come newest first, in pages, also after their target has left, and none from the future", async () => {
  const ports = await portsWith([]);
  for (const floor of [1, 2, 3]) await recordDecision(ports.table, statusOf({ floor, at: NOW + floor }));
  await recordDecision(ports.table, statusOf({ floor: 9, at: NOW + 40 * 86_400 }));
  const floors = ({ decisions }) => decisions.map(({ floor }) => floor);
  expect(await pagesOf(gatewayTo(ports), `${RENDER}/decisions?limit=2`, floors)).toEqual([[3, 2], [1]]);
});

test("a target that is paused or invalid is planned to stay where it is", async () => {
  const ports = await portsWith();
  const call = gatewayTo(ports);
  await call("POST", `${RENDER}/overrides`, HOLD);
  for (const fields of [{ state: "paused" }, { state: "set-aside", base: undefined, ceiling: undefined }]) {
    await putStatus(ports.table, statusOf({ ...fields, floor: 3 }));
    const { body } = await call("GET", `${RENDER}/plan`);
    expect(body).toEqual({ now: body.now, forecast: [], floors: [{ at: body.now, floor: 3, wanted: 0 }] });
  }
});

test.each([
  ["GET", "/", 404, "unknown-route", undefined],
  ["GET", "/v1/namespaces/media/targets/../../ads/targets", 404, "unknown-route", undefined],
  ["GET", "/v1/namespaces/media/targets/gone", 404, "unknown-target", "name"],
  ["GET", "/v1/namespaces/media/targets/gone/plan", 404, "unknown-target", "name"],
  ["GET", "/v1/namespaces/media/targets/gone/decisions", 404, "unknown-target", "name"],
  ["GET", "/v1/namespaces/media/targets/gone/overrides", 404, "unknown-target", "name"],
  ["GET", "/v1/namespaces/media%2Frender/targets", 400, "invalid", "namespace"],
  ["GET", "/v1/namespaces/%6Dedia/targets", 400, "invalid", "namespace"],
  ["GET", "/v1/namespaces/ads/targets/%2e%2e/overrides", 400, "invalid", "name"],
  ["GET", "/v1/namespaces/ads/targets/..\\..\\media\\targets\\render", 400, "invalid", "name"],
  ["GET", "/v1/namespaces/*/overrides", 400, "invalid", "namespace"],
  ["GET", "/v1/namespaces/media/targets/GET", 400, "invalid", "name"],
  ["GET", "/v1/targets?limit=0", 400, "invalid", "limit"],
  ["GET", "/v1/targets?limit=101", 400, "invalid", "limit"],
  ["GET", "/v1/targets?limit=1.5", 400, "invalid", "limit"],
  ["GET", "/v1/targets?cursor=nonsense", 400, "invalid", "cursor"],
  ["GET", "/v1/targets?namespace=media", 400, "invalid", "namespace"],
  ["PUT", `${RENDER}/overrides`, 405, "wrong-method", undefined],
  ["DELETE", `${RENDER}/overrides/0123456789`, 404, "unknown-override", "id"],
  ["DELETE", `${RENDER}/overrides/<b>`, 400, "invalid", "id"],
])("%s %s is a %i problem", async (method, url, status, code, field) => {
  const reply = await gatewayTo(await portsWith())(method, url);
  expect(reply).toMatchObject({
    status,
    headers: { "content-type": "application/problem+json" },
    body: { status, code },
  });
  expect(reply.body.field).toBe(field);
});

test("a wrong method is told the right ones", async () => {
  expect((await gatewayTo(await portsWith())("PUT", `${RENDER}/overrides`)).headers.allow).toBe("GET, POST");
});

test("a request that did not pass IAM is refused", async () => {
  expect((await gatewayTo(await portsWith())("GET", "/v1/targets", undefined, { authorizer: {} })).status).toBe(403);
});

test("a failure is logged with its cause, and the reply names only the request", async () => {
  const ports = await portsWith();
  const error = new Error("DynamoDB: table forewarm-secret is on fire");
  vi.spyOn(ports.table, "query").mockRejectedValue(error);
  const { status, body } = await gatewayTo(ports)("GET", "/v1/targets");
  expect([status, body.detail]).toEqual([
    500,
    `The request failed. The API's log has the cause, under request ${ports.logged[0].requestId}`,
  ]);
  expect(ports.logged).toMatchObject([{ requestId: expect.any(String), error }]);
});

test("a table that hangs is answered with a problem before Lambda's deadline", async () => {
  const ports = await portsWith();
  vi.spyOn(ports.table, "query").mockReturnValue(new Promise(() => {}));
  const reply = await gatewayTo(ports, { getRemainingTimeInMillis: () => 260 })("GET", "/v1/targets");
  expect(reply.body.code).toBe("internal");
});
