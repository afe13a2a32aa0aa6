import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { serveApi } from "../../../src/api/io/serve.ts";
import { isLoopback } from "../../../src/api-client/io/client.ts";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { putStatus, recordDecision } from "../../../src/status/store.ts";
import { NOW, portsWith, statusOf } from "../../support/api.ts";
import { forewarm as run, scratchFolder } from "../../support/cli.ts";
import { startLoopback } from "../../support/loopback.ts";

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** Words are split at spaces, except within double quotes. */
const forewarm = (line) => run(...line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', "")));

async function serving(targets) {
  const ports = await portsWith(targets);
  const { url, close } = await serveApi(ports, 0);
  onTestFinished(close);
  vi.stubEnv("FOREWARM_API", url);
  return ports;
}

const HOLD = "override hold media/render 20 --for 2h --reason launch";
const overrideOf = async (line) => JSON.parse((await forewarm(`${line} --json`)).stdout).override;

describe("status", () => {
  test("is a table, with what is wrong on stderr and no control characters", async () => {
    const broken = {
      target: "ads/rank",
      state: "set-aside",
      reason: "set-aside",
      message: "Bad \u001b[2J",
      leadTime: undefined,
    };
    await serving([{ nextChange: { at: NOW + 3300, floor: 12 } }, broken]);
    expect(await forewarm("status")).toEqual({
      stdout: [
        "TARGET        MODE    BASE  FLOOR  READY  REASON     LEAD    THROUGHPUT  NEXT",
        "ads/rank      active  1     1      1      set-aside  -       0.5/s       -",
        "media/render  active  1     1      1      no-peak    6m 15s  0.5/s       12 in 55m",
        "",
        "no-peak    nothing ahead is worth more replicas than the base",
        "set-aside  the object has a mistake, and gets no floor until that is corrected",
      ].join("\n"),
      stderr: "warning: ads/rank: Bad ?[2J",
    });
  });

  test("marks the overrides that are in force, and not those to come", async () => {
    await serving([{}, { target: "ads/rank" }]);
    await forewarm(HOLD);
    await forewarm("override hold ads/rank 5 --from 2026-03-13T00:00Z --for 2h --reason later");
    expect((await forewarm("status")).stdout).toMatch(/NEXT +OVERRIDE\nads.* -\nmedia.* hold 20\n/);
    await forewarm("override suspend all --for 1h --reason incident");
    expect((await forewarm("status ads")).stdout).toMatch(/ suspend\n/);
    expect((await forewarm("status media/render")).stdout).toMatch(/Override +suspend, hold 20/);
  });

  test("follows every page, and says once that the service has stopped", async () => {
    await serving(Array.from({ length: 230 }, (_, i) => ({ target: `media/worker-${i}`, at: NOW - 3600 })));
    const { stdout, stderr } = await forewarm("status media --json");
    expect(JSON.parse(stdout).targets).toHaveLength(230);
    expect(stderr).toMatch(/^warning: No tick for 1h: [^\n]*$/);
  });

  test("of one target gives its reason, overrides, plan and history on its own clock", async () => {
    const { table } = await serving([{ timezone: "Europe/Berlin" }]);
    await recordDecision(table, statusOf());
    await forewarm(`${HOLD} --from 2026-03-12T12:00 --timezone Europe/Berlin`);
    const { stdout } = await forewarm("status media/render");
    expect(stdout).toMatch(/^media\/render: floor 1 \(no-peak\)\nNo peak is expected\n/);
    expect(stdout).toMatch(/hold 20 +scheduled +2026-03-12 12:00 +2026-03-12 14:00 +launch \(localhost\)/);
    expect(stdout).toMatch(
      /2026-03-12 11:53 +20 +in 2h 53m\n.*14:00 +1 .*Latest decisions\n +2026-03-12 09:00 +1 +no-peak/s,
    );
  });
});

describe("override", () => {
  test("measures --for on the server's clock, and prints a line that undoes it", async () => {
    await serving();
    const { stdout } = await forewarm(HOLD);
    expect(stdout).toContain("to    2026-03-12 10:00 UTC (in 2h)");
    expect((await forewarm("override list")).stdout).toMatch(/media\/render +\w+ +hold 20 +active/);
    expect((await forewarm(stdout.split("To undo: forewarm ")[1])).stdout).toMatch(/^Cancelled/);
    expect((await forewarm("override list media/render")).stdout).toBe("No overrides.");
  });

  test("suspends everything, and says what becomes of the floors", async () => {
    await serving();
    const { stdout } = await forewarm("override suspend all --for 1h --reason incident");
    expect(stdout).toMatch(/stays where it is.*30 minutes.*release --expired/s);
    expect((await forewarm(stdout.split("To undo: forewarm ")[1])).stdout).toMatch(/^Cancelled \w+ on all: suspend/);
  });

  test("scales, excludes and recurs", async () => {
    await serving();
    expect(await overrideOf("override scale media/render 0.5 --to 2026-03-13 --reason quiet")).toMatchObject({
      factor: 0.5,
      to: "2026-03-13T00:00:00Z",
    });
    expect(await overrideOf("override exclude media/render --last 3h --reason test")).toMatchObject({
      from: "2026-03-12T05:00:00Z",
    });
    expect(await overrideOf(`${HOLD} --cron "0 9 * * 1-5" --timezone Asia/Tokyo --to 2026-06-01`)).toMatchObject({
      recurrence: { cron: "0 9 * * 1-5", timezone: "Asia/Tokyo", duration: 7200 },
      to: "2026-05-31T15:00:00Z",
    });
  });

  test("says when it must wait for the next tick, and when it will start no replica", async () => {
    const { publisher } = await serving([{ mode: "observe" }]);
    vi.spyOn(publisher, "events").mockRejectedValue(new Error("down"));
    expect(await forewarm(HOLD)).toEqual({
      stdout: expect.stringContaining("applies at the next tick"),
      stderr: expect.stringContaining("observe mode"),
    });
  });

  test("creates one override when the first answer is lost", async () => {
    await serving();
    const realFetch = fetch;
    vi.spyOn(globalThis, "fetch").mockImplementationOnce((...request) =>
      realFetch(...request).then(() => Promise.reject(new Error("reset"))),
    );
    await forewarm(HOLD);
    expect(JSON.parse((await forewarm("override list --json")).stdout).overrides).toHaveLength(1);
  });

  test.each([
    ["override hold media/render 20 --reason x", /has an end/],
    ["override hold render 20 --for 1h --reason x", /NAMESPACE\/NAME/],
    ["override hold media/render many --for 1h --reason x", /whole number/],
    ["override hold media/render 41 --for 1h --reason x", /which is 40/],
    [`${HOLD} --cron @daily`, /--cron needs/],
    [`${HOLD} --from tomorrow`, /--from must be a time/],
    ["override exclude media/render --for 1h --reason x", /--last/],
    ["override cancel media/render ../..", /The id/],
    ["status media/gone", /no target media\/gone/],
    ["status ..", /not the name of a namespace/],
    ['status --api ""', /FOREWARM_API/],
    ["status --api localhost:8080", /must be a URL/],
  ])("%s is bad usage", async (line, message) => {
    await serving();
    await expect(forewarm(line)).rejects.toSatisfy(
      (error) => error instanceof UsageError && message.test(error.message),
    );
  });
});

describe("signing", () => {
  /** Stands in for the network, so that nothing is sent. A late retry to another test's server is not counted. */
  function gateway(status, body) {
    const remote = vi.fn(async () => Response.json(body, { status }));
    vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) =>
      isLoopback(new URL(url)) ? Response.error() : remote(url, init),
    );
    return remote;
  }

  test("is for the region in the URL, and a refusal names the permission", async () => {
    const fetch = gateway(403, { message: "Forbidden" });
    await expect(forewarm(`${HOLD} --api https://abc.execute-api.eu-west-1.amazonaws.com`)).rejects.toThrow(
      "execute-api:Invoke on POST /v1/namespaces/media/targets/render/overrides",
    );
    expect(fetch).toHaveBeenCalledOnce();
    expect(fetch.mock.calls[0][1].headers.authorization).toMatch(
      /\/eu-west-1\/execute-api\/aws4_request, SignedHeaders=\S*idempotency-key/,
    );
  });

  test("is never done in the clear", async () => {
    const fetch = gateway(200, {});
    await expect(forewarm("status --api http://example.com")).rejects.toThrow(/https/);
    expect(fetch).not.toHaveBeenCalled();
  });

  test("is left out on loopback, where a throttled request is tried again and a stranger's reply is not believed", async () => {
    const seen = [];
    const server = await startLoopback(({ request, response }) => {
      response.statusCode = seen.push(request.headers.authorization) === 1 ? 429 : 200;
      return { message: "Hello" };
    });
    onTestFinished(server.stop);
    await expect(forewarm(`status --api ${server.url}`)).rejects.toThrow(/did not answer as forewarm's API does/);
    expect(seen).toEqual([undefined, undefined]);
  });
});

describe("with a kubeconfig alone", () => {
  const { fileOf } = scratchFolder();
  const PROXY = "/api/v1/namespaces/forewarm/services/forewarm:api/proxy";

  async function listBy(user, proxyStatus = 200, accounts = ["caller"]) {
    const calls = [];
    const { url, stop } = await startLoopback(({ request, response, url, body }) => {
      if (url.pathname.endsWith("/selfsubjectreviews")) return { status: { userInfo: { username: "ana" } } };
      calls.push([url.pathname, request.headers["x-forewarm-token"] ?? JSON.parse(body).spec.audiences]);
      if (url.pathname.endsWith("/token")) {
        response.statusCode = accounts.some((name) => url.pathname.endsWith(`-${name}/token`)) ? 201 : 403;
        return { status: { token: "issued" } };
      }
      response.statusCode = proxyStatus;
      return { now: "2026-03-12T08:00:00Z", overrides: [] };
    });
    onTestFinished(stop);
    const config = {
      "current-context": "a",
      clusters: [{ name: "a", cluster: { server: url, "insecure-skip-tls-verify": true } }],
      users: [{ name: "a", user }],
      contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    };
    await run("override", "list", "--kubeconfig", fileOf("kubeconfig", JSON.stringify(config)));
    return calls;
  }

  test("shows a token that is issued for forewarm alone, and never its own", async () => {
    const accounts = "/api/v1/namespaces/forewarm/serviceaccounts";
    const asCaller = [`${accounts}/forewarm-caller/token`, ["forewarm", "forewarm:user:ana", "forewarm:uid:"]];
    const call = [`${PROXY}/v1/overrides`, "issued"];
    expect(await listBy({ token: "own" })).toEqual([asCaller, call]);
    expect(await listBy({ token: "own" }, 200, ["cli"])).toEqual([
      asCaller,
      [`${accounts}/forewarm-cli/token`, ["forewarm"]],
      call,
    ]);
    await expect(listBy({ token: "own" }, 200, [])).rejects.toThrow(/No token could be had.*--service-account/);
  });

  test.each([
    [403, /may not reach the Service forewarm\/forewarm.*reachableBy/],
    [404, /has no Service forewarm\/forewarm.*--service.*--api/],
  ])("says what a %i from the API server means", (status, message) =>
    expect(listBy({ token: "own" }, status)).rejects.toThrow(message),
  );
});

test("status prints the command that cancels the hold behind a floor", async () => {
  const { table } = await serving();
  await forewarm("override hold media/render 5 --for 2h --reason lower");
  const { id } = await overrideOf(HOLD);
  await putStatus(table, statusOf({ floor: 20, reason: "hold", overrideId: id }));
  const command = `override cancel media/render ${id}`;
  for (const line of ["status", "status media/render"])
    expect((await forewarm(line)).stdout.match(/^To cancel.*/gm)).toEqual([`To cancel "hold 20": forewarm ${command}`]);
  expect((await forewarm(command)).stdout).toMatch(/^Cancelled/);
});

describe("an override that recurs", () => {
  const REST = "--timezone Europe/Berlin --for 2h --to 2026-09-01 --reason close";
  const datesIn = (text) => text.match(/(?<=\w{3} 2026-)\S+(?= 09:00$)/gm).join(" ");

  test.each([
    ["0 9 L * *", "03-31 04-30 05-31 06-30 07-31", "6 times, 12 h: 120 replica-hours"],
    ["0 9 LW * *", "03-31 04-30 05-29 06-30 07-31", "6 times, 12 h: 120 replica-hours"],
    ["0 9 26-31 * +MON-FRI", "03-26 03-27 03-30 03-31 04-27", "24 times, 48 h: 480 replica-hours"],
  ])("at %s prints its next five dates and its replica-hours", async (cron, dates, total) => {
    await serving();
    const { stdout, stderr } = await forewarm(`override hold media/render 10 --cron "${cron}" ${REST}`);
    expect([datesIn(stdout), stderr]).toEqual([dates, ""]);
    expect(stdout).toContain(total);
  });

  test("warns that days of the month and of the week add up", async () => {
    await serving();
    const { stdout, stderr } = await forewarm(`override hold media/render 10 --cron "0 9 26-31 * MON-FRI" ${REST}`);
    expect(datesIn(stdout)).toBe("03-12 03-13 03-16 03-17 03-18");
    expect(stderr).toContain("matches either");
  });

  test("refuses another factor only where they meet, and is stored so that an older release refuses it", async () => {
    const { table } = await serving();
    await forewarm(`override scale media/render 2 --cron "0 9 LW * *" ${REST}`);
    const once = (day) => forewarm(`override scale media/render 3 --from 2026-05-${day} --for 24h --reason ad`);
    await once(28);
    await expect(once(29)).rejects.toThrow("already scales the forecast at 2026-05-29T07:00:00Z");
    expect(JSON.parse((await table.get({ partition: "overrides", sort: "media/render" })).body).version).toBe(2);
  });
});

test("a namespace is suspended, listed and cancelled by its name, and a misspelt one is refused", async () => {
  await serving([{}, { target: "ads/rank" }]);
  const { stdout } = await forewarm("override suspend media --for 1h --reason upgrade");
  expect((await forewarm("status")).stdout).toMatch(/ads\/rank.* -\nmedia\/render.* suspend\n/);
  expect((await forewarm("override list media")).stdout).toMatch(/\nmedia\/\* .*suspend/);
  expect((await forewarm(/To undo: forewarm (.*)/.exec(stdout)[1])).stdout).toMatch(/^Cancelled/);
  await expect(forewarm("override suspend render --for 1h --reason x")).rejects.toThrow("in the namespace render");
});
