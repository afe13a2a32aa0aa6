// The run and release commands, against the real API server and moto.
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { buildCli } from "../support/built-cli.ts";
import { startLoopback } from "../support/loopback.ts";
import { scaledObjectPath } from "../support/rig/api-client.ts";
import { type RigCluster, startCluster } from "../support/rig/cluster.ts";
import { scaledObjectManifest, workloadManifest } from "../support/rig/manifests.ts";
import { type Moto, startMoto } from "../support/rig/moto.ts";

const PATIENCE = { timeout: 45_000, interval: 100 };
let cluster: RigCluster;
let moto: Moto;
let cli: ReturnType<typeof buildCli>;

beforeAll(async () => {
  [cluster, moto] = await Promise.all([startCluster(), startMoto()]);
  cli = buildCli(cluster.directory, {
    ...moto.env,
    HOME: cluster.directory,
    KUBECONFIG: await cluster.kubeconfig("forewarm"),
  });
  await moto.createQueue("render");
  // moto is slow over a service's first call, which would use up the adapter's deadline.
  await moto.putHistory("render", [[Date.now() / 1000 - 3600, 0]]);
});
afterAll(() => Promise.all([cluster?.stop(), moto?.stop()]));

async function createTarget(namespace, annotations = {}) {
  const id = `${namespace}/render`;
  await cluster.createNamespace(namespace);
  const optIn = { "forewarm.dev/mode": "active", "forewarm.dev/throughput": "1", ...annotations };
  await cluster.apply(
    workloadManifest(id),
    scaledObjectManifest(id, { annotations: optIn, spec: { minReplicaCount: 2 } }),
  );
  return { id, minimum: async () => (await cluster.get(scaledObjectPath(id))).spec.minReplicaCount };
}

async function startRun(...args) {
  const run = cli.start(["run", ...args]);
  onTestFinished(() => run.child.kill("SIGKILL"));
  await vi.waitFor(() => expect(run.output.stdout).toContain("floor 2"), PATIENCE);
  return { ...run, api: /http:\/\/127\.0\.0\.1:\d+/.exec(run.output.stderr)[0] };
}

test("run serves the API and acts on a hold; after it stops, release restores the base", async () => {
  const { id, minimum } = await createTarget("held");
  const run = await startRun("-n", "held");
  expect(
    await cli.run("override", "hold", id, "7", "--for", "1h", "--reason", "launch", "--api", run.api),
  ).toMatchObject({ code: 0 });
  await vi.waitFor(async () => expect(await minimum()).toBe(7), PATIENCE);

  run.child.kill("SIGTERM");
  expect(await run.ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/floor 7 +hold/) });
  // With no flag, the hold is in the default store.
  expect((await cli.run("run", "--once", "-n", "held")).stdout).toMatch(/floor 7 +hold/);
  expect(await cli.run("release", "-n", "held", "--expired")).toMatchObject({
    code: 0,
    stdout: "No floor has expired.\n",
  });
  expect(await cli.run("release", "-n", "held")).toMatchObject({ code: 0, stdout: `${id}: minReplicaCount 7 -> 2\n` });
  expect(await minimum()).toBe(2);
});

test("a floor has one writer whatever the scopes, a restart keeps it, and Ctrl-C restores the base", async () => {
  const { id, minimum } = await createTarget("bank");
  await cluster.createNamespace("shop");
  const first = await startRun("-n", "bank,shop");
  await cli.run("override", "hold", id, "20", "--for", "1h", "--reason", "launch", "--api", first.api);
  await vi.waitFor(async () => expect(await minimum()).toBe(20), PATIENCE);

  const refused = { code: 1, stdout: expect.stringContaining("Another forewarm") };
  expect([await cli.run("run", "--once", "-n", "bank"), await minimum()]).toMatchObject([refused, 20]);
  const other = await startRun("-n", "bank");
  other.child.kill("SIGINT");
  expect([await other.ended, await minimum()]).toMatchObject([{ code: 0 }, 20]);

  first.child.kill("SIGTERM");
  await first.ended;
  const second = await startRun("-n", "bank,shop");
  expect([second.output.stdout, await minimum()]).toEqual([expect.stringMatching(/floor 20 +hold/), 20]);
  second.child.kill("SIGINT");
  expect([await second.ended, await minimum()]).toMatchObject([{ code: 0 }, 2]);
});

test("run --once exits with 1 and names the annotation when a target is set aside", async () => {
  await createTarget("mistyped", { "forewarm.dev/cold-start": "five" });
  expect(await cli.run("run", "--once", "-n", "mistyped")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("forewarm.dev/cold-start"),
  });
});

test("a process that is killed between its patch and its notes loses no base", async () => {
  const { id, minimum } = await createTarget("killed");
  const table = await moto.createTable("killed");
  const first = await startRun("-n", "killed", "--table", table);
  await cli.run("override", "hold", id, "9", "--for", "1h", "--reason", "launch", "--api", first.api);
  await vi.waitFor(async () => expect(await minimum()).toBe(9), PATIENCE);
  first.child.kill("SIGTERM");
  await first.ended;
  await cli.run("release", "-n", "killed");

  // Passes calls on to moto until the floor is raised, and then kills the caller.
  const trap = await startLoopback(async ({ request, response, body }) => {
    if ((await minimum()) === 9) return void doomed.child.kill("SIGKILL");
    const reply = await fetch(moto.endpoint, { method: "POST", headers: request.headers, body });
    response.writeHead(reply.status, { "content-type": "application/x-amz-json-1.0" }).end(await reply.text());
  });
  onTestFinished(trap.stop);
  const doomed = cli.start(["run", "--once", "-n", "killed", "--table", table], { AWS_ENDPOINT_URL: trap.url });
  expect(await doomed.ended).toMatchObject({ code: null });

  expect(await minimum()).toBe(9);
  expect(await cli.run("release", "-n", "killed")).toMatchObject({
    code: 0,
    stdout: `${id}: minReplicaCount 9 -> 2\n`,
  });
});
