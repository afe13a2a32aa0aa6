import { execFile } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { promisify } from "node:util";
import { afterAll, expect, test, vi } from "vitest";
import { serveApi } from "../../../src/api/io/serve.ts";
import { HOLD, portsWith, RENDER } from "../../support/api.ts";

const ports = await portsWith();
const { url, close } = await serveApi(ports, 0);
afterAll(close);

async function post(headers, body = JSON.stringify(HOLD)) {
  const options = { method: "POST", headers: { "content-type": "application/json", ...headers } };
  const [response] = await once(request(`${url}${RENDER}/overrides`, options).end(body), "response");
  return json(response);
}

test("the same routes are served on loopback, with no credentials", async () => {
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect((await post({})).override.caller).toBe("localhost");
  expect((await (await fetch(`${url}/v1/overrides?limit=5`)).json()).overrides).toHaveLength(1);
});

test.each([
  { origin: "https://example.com" },
  { origin: "null" },
  { "sec-fetch-site": "cross-site" },
  { host: "rebound.example.com" },
  { host: "127.0.0.1.example.com" },
])("a request with %o comes from a web page, and is refused", async (headers) => {
  expect(await post(headers)).toMatchObject({ status: 403, code: "forbidden" });
});

test.runIf(process.platform === "linux")("another user of the machine is refused", async () => {
  // Only root can start a program as another user. For anyone else, the server is the one that changes its user.
  const isRoot = process.geteuid() === 0;
  if (!isRoot) vi.spyOn(process, "geteuid").mockReturnValueOnce(65_534);
  const script = `fetch("${url}/v1/overrides").then((reply) => reply.text()).then(console.log)`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", script], {
    cwd: "/",
    ...(isRoot && { uid: 65_534 }),
  });
  expect(JSON.parse(stdout)).toMatchObject({
    status: 403,
    detail: expect.stringContaining("only the user who runs it"),
  });
});

test("a huge body is refused", async () => {
  expect(await post({}, " ".repeat(2_000_000))).toMatchObject({ status: 413 });
});

test("a body of unknown length is refused before it ends", async () => {
  const sending = request(`${url}${RENDER}/overrides`, { method: "POST" }).on("error", () => {});
  sending.write(" ".repeat(10_000));
  const [response] = await once(sending, "response");
  expect(await json(response)).toMatchObject({ status: 413 });
  sending.destroy();
});

test("a port that is taken is an error", async () => {
  await expect(serveApi(ports, Number(new URL(url).port))).rejects.toThrow(/EADDRINUSE/);
});
