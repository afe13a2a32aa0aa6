import { KubeConfig } from "@kubernetes/client-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { eksKubeConfig } from "../../src/platform/io/kubernetes/eks.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { listAll } from "../../src/target/io/resources.ts";
import type { TargetObject } from "../../src/target/kinds/kind.ts";
import { identifyTarget } from "../../src/target/kinds/registry.ts";
import { type Received, startLoopback } from "../support/loopback.ts";
import { awsEnvironment } from "../support/rig/moto.ts";

const page = (names: string[], next = "") => ({
  metadata: { continue: next },
  items: names.map((name) => ({ metadata: { namespace: "a", name } })),
});

async function fakeConfig(answer: (received: Received) => unknown) {
  const server = await startLoopback(answer);
  onTestFinished(server.stop);
  const config = new KubeConfig();
  config.loadFromClusterAndUser({ name: "fake", server: server.url, skipTLSVerify: true }, { name: "me", token: "t" });
  return config;
}

/** It has ScaledObjects, and no other kind. */
async function fakeCluster(answer: (received: Received) => unknown, deadline?: number) {
  const config = await fakeConfig((received) =>
    received.url.pathname.endsWith("/scaledobjects") ? answer(received) : void received.response.writeHead(404).end(),
  );
  return kubernetesCluster(kubernetesApi(config, deadline));
}

test("a list is followed to its last page, through an empty one, on one connection", async () => {
  const pages: Record<string, object> = { null: page(["x"], "two"), two: page([], "three"), three: page(["y"]) };
  const sockets = new Set();
  const config = await fakeConfig(({ url, request }) => {
    sockets.add(request.socket);
    return pages[String(url.searchParams.get("continue"))];
  });
  expect(await listAll(kubernetesApi(config), "/list", {}, (item) => identifyTarget(item as TargetObject))).toEqual([
    "a/x",
    "a/y",
  ]);
  expect(sockets.size).toBe(1);
});

test.each([
  ["never answers", () => {}],
  ["stalls halfway through a reply", ({ response }: Received) => void response.write("{")],
])("a server that %s fails the call at its deadline", async (_, stall) => {
  const cluster = await fakeCluster(stall, 0.3);
  await expect(cluster.objects()).rejects.toThrow(/^Kubernetes: GET .*scaledobjects: no answer in 0.3s$/);
});

test("credentials that never come fail the call at its deadline, and are asked for again", async () => {
  const config = await fakeConfig(() => page(["x"]));
  const credentials = vi
    .fn()
    .mockReturnValueOnce(new Promise(() => {}))
    .mockResolvedValue(config);
  const cluster = kubernetesCluster(kubernetesApi(credentials, 1));
  await expect(cluster.objects()).rejects.toThrow("no answer in 1s");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  await Promise.all([cluster.objects(), cluster.objects()]);
  expect(credentials).toHaveBeenCalledTimes(2);
});

test("ten calls that hang delay no other", async () => {
  const cluster = await fakeCluster(({ url }) => (url.pathname.includes("/stuck/") ? undefined : page(["x"])));
  const stuck = Promise.any(Array.from({ length: 10 }, () => cluster.object("stuck/x"))).catch(() => "stuck");
  expect(await Promise.race([stuck, cluster.object("a/x")])).toMatchObject({ metadata: { name: "x" } });
});

test("a dropped connection and a 429 are tried again", async () => {
  let calls = 0;
  const cluster = await fakeCluster(({ response }) => {
    if (++calls === 1) return void response.destroy();
    if (calls === 2) response.statusCode = 429;
    return page(["x"]);
  });
  expect([(await cluster.objects()).length, calls]).toEqual([1, 3]);
});

test.each([
  [502, 3, "Kubernetes answered 502: Not today"],
  [404, 1, "Is KEDA installed?"],
])("a lasting %i is sent %i times, and explained", async (status, attempts, message) => {
  const answer = vi.fn(({ response }: Received) => void response.writeHead(status).end("Not today"));
  await expect((await fakeCluster(answer)).objects()).rejects.toThrow(message);
  expect(answer).toHaveBeenCalledTimes(attempts);
});

test("a kind that fails is passed over for a caller that hears of it, with the copies that it owns", async () => {
  const copy = {
    metadata: { namespace: "a", name: "copy", ownerReferences: [{ kind: "InferenceService", name: "m" }] },
  };
  const config = await fakeConfig(({ url, response }) => {
    if (url.pathname.endsWith("/inferenceservices")) return void response.writeHead(500).end("The webhook is down");
    return url.pathname.endsWith("/scaledobjects") ? { ...page([]), items: [...page(["x"]).items, copy] } : page([]);
  });
  const cluster = kubernetesCluster(kubernetesApi(config));
  const unlisted = vi.fn();
  const [heard, unheard] = await Promise.all([cluster.objects(unlisted), cluster.objects().catch(String)]);
  expect(heard.map(identifyTarget)).toEqual(["a/x"]);
  expect(unlisted.mock.calls).toMatchObject([[{ name: "InferenceService" }, { status: 500 }]]);
  expect(unheard).toContain("The webhook is down");
});

test("a redirect is not followed", async () => {
  const answer = vi.fn(({ response }: Received) => void response.writeHead(302, { location: "/elsewhere" }).end());
  const api = kubernetesApi(await fakeConfig(answer));
  await expect(api({ method: "GET", path: "/here" })).rejects.toThrow("a redirect, which is not followed");
  expect(answer).toHaveBeenCalledTimes(1);
});

test("the server is told to give up on a patch after KEDA's webhook does, and before the client does", async () => {
  const api = kubernetesApi(await fakeConfig(({ url }) => url.searchParams.get("timeout")));
  const milliseconds = Number.parseInt(String(await api({ method: "PATCH", path: "/x", body: {} })), 10);
  expect(milliseconds).toBeGreaterThan(10_000);
  expect(milliseconds).toBeLessThanOrEqual(12_000);
});

test("EKS is asked for its endpoint once, and not at all when that is given", async () => {
  const address = { server: "https://127.0.0.1:0", caData: "Q0E=" };
  const describe = vi.fn((_: Received) => ({
    cluster: { endpoint: address.server, certificateAuthority: { data: address.caData } },
  }));
  const eks = await startLoopback(describe);
  onTestFinished(eks.stop);
  for (const [name, value] of Object.entries(awsEnvironment(eks.url))) vi.stubEnv(name, value);

  await eksKubeConfig({ name: "prod", region: "us-east-1", address })();
  expect(describe).not.toHaveBeenCalled();
  const config = eksKubeConfig({ name: "prod", region: "us-east-1" });
  await config();
  expect((await config()).getCurrentCluster()).toMatchObject(address);
  expect(describe.mock.calls.map(([{ url }]) => url.pathname)).toEqual(["/clusters/prod"]);
});
