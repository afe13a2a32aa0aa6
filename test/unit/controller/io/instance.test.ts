import { expect, onTestFinished, test, vi } from "vitest";
import { localCaller, requiredAccess } from "../../../../src/api/io/access.ts";
import { ROUTES } from "../../../../src/api/io/routes.ts";
import { listen } from "../../../../src/api/io/serve.ts";
import { IN_PROCESS } from "../../../../src/controller/fit/computations.ts";
import { folderElection } from "../../../../src/controller/io/election.ts";
import { ControllerInstance } from "../../../../src/controller/io/instance.ts";
import { createLeader } from "../../../../src/controller/io/leader.ts";
import { logTo, sayingOnce } from "../../../../src/controller/io/log.ts";
import { PrometheusMetrics } from "../../../../src/controller/io/metrics.ts";
import { MemoryPublisher } from "../../../../src/controller/memory-publisher.ts";
import { readRecord } from "../../../../src/savings/record-store.ts";
import { gatewayTo, HOLD, NOW, portsWith, RENDER } from "../../../support/api.ts";
import { scratchFolder } from "../../../support/cli.ts";
import { addIdleHours } from "../../../support/record.ts";
import { ID, scenario } from "../../../support/scenario.ts";

const PATIENCE = { timeout: 30_000, interval: 20 };
const scratch = scratchFolder();

function optionsIn(world) {
  const logged = [];
  const log = logTo((level, message, fields) => logged.push({ level, message, ...fields }));
  return {
    ports: { ...world, publisher: new MemoryPublisher(), log },
    config: world.config,
    authorize: localCaller,
    metrics: new PrometheusMetrics(),
    compute: { fit: vi.fn(() => new Promise(() => {})) },
    hourlyLog: log,
    onTick: vi.fn(),
    logged,
  };
}

/** Its fits never end. */
async function startReplica() {
  const { world } = scenario({ from: "08:00", days: 0 });
  const term = { held: true, holds: () => term.held, release: vi.fn(async () => {}) };
  const options = optionsIn(world);
  const replica = new ControllerInstance({ ...options, election: async () => term, openStore: async () => world });
  const stop = new AbortController();
  const ended = replica.run(stop.signal);
  const respond = async (request, bindings) => (await replica.observe(request)) ?? replica.answer(request, bindings);
  const { url, close } = await listen(respond, 0, "127.0.0.1");
  onTestFinished(async () => {
    stop.abort();
    await Promise.all([ended, close()]);
  });
  const ticks = (count) => vi.waitFor(() => expect(options.onTick).toHaveBeenCalledTimes(count), PATIENCE);
  await ticks(1);
  const get = (path) => fetch(url + path).then(async (reply) => ({ status: reply.status, text: await reply.text() }));
  return { ...options, world, term, url, ticks, get };
}

test("ticks go on beside a fit that never ends: each minute, after an override, and when the clock steps back", async () => {
  const { world, url, ticks, compute } = await startReplica();
  await vi.waitFor(() => expect(compute.fit).toHaveBeenCalled(), PATIENCE);
  world.clock.time += 60;
  await ticks(2);
  const headers = { "content-type": "application/json" };
  await fetch(`${url}${RENDER}/overrides`, { method: "POST", headers, body: JSON.stringify(HOLD) });
  await ticks(3);
  expect(world.cluster.get(ID).spec.minReplicaCount).toBe(20);
  world.clock.time -= 7200;
  await ticks(4);
});

test("a lost API server makes it unready but not unhealthy, and the series of a target end with it", async () => {
  const { world, get, ticks } = await startReplica();
  expect((await get("/metrics")).text).toContain(`forewarm_floor{target="${ID}"} 0`);
  vi.spyOn(world.cluster, "objects").mockRejectedValueOnce(new Error("Kubernetes: no answer"));
  world.clock.time += 60;
  const unready = { status: 503, text: "The last tick failed: Kubernetes: no answer\n" };
  await vi.waitFor(async () => expect(await get("/readyz")).toEqual(unready), PATIENCE);
  expect((await get("/healthz")).status).toBe(200);

  world.cluster.delete(ID);
  world.clock.time += 60;
  await ticks(2);
  expect((await get("/readyz")).status).toBe(200);
  expect((await get("/metrics")).text).not.toContain(ID);
});

test("a replica that loses the lead says so, and shows and takes nothing", async () => {
  const { term, get, logged } = await startReplica();
  term.held = false;
  await vi.waitFor(() => expect(term.release).toHaveBeenCalled(), PATIENCE);
  expect(logged.at(-1)).toMatchObject({ level: "error", message: expect.stringContaining("lost the lead") });
  const { text } = await get("/metrics");
  expect([text.includes("forewarm_leader 0"), text.includes(ID)]).toEqual([true, false]);
  expect((await get("/v1/targets")).status).toBe(503);
});

test("a tick that is under way when the lead is lost patches nothing", async () => {
  const { world } = scenario({ from: "08:00", days: 0, annotations: { "scale-in": "emptiest-node" } });
  await world.tick();
  await gatewayTo(world)("POST", `${RENDER}/overrides`, HOLD);
  const setDeletionCost = vi.fn();
  const podsOf = async () => [{ uid: "a", node: "a", gpus: 1 }];
  world.cluster.placement = { podsOf, podsOn: podsOf, setDeletionCost };
  const list = vi.spyOn(world.cluster, "workloads");
  const [options, leads] = [optionsIn(world), () => list.mock.calls.length === 0];
  const writes = [vi.spyOn(world.cluster, "patch"), setDeletionCost, vi.spyOn(world.table, "put")];
  await createLeader(options, world, leads).loop.run(leads);
  expect(options.onTick.mock.calls[0][0]).toMatchObject([{ message: expect.stringContaining("no longer leads") }]);
  // The one write is that of the tick's own lease, from before the loss.
  expect(writes.map(({ mock }) => mock.calls.length)).toEqual([0, 0, 1]);
});

test("a record gives the same savings once it has crossed to another process", async () => {
  const { table } = await portsWith();
  await addIdleHours(table, NOW);
  const range = { from: NOW - 86_400, to: NOW + 86_400 };
  const records = [{ record: await readRecord(table, ID, range), range }];
  const here = await IN_PROCESS.savings(records);
  expect([here.flat().length, await IN_PROCESS.savings(structuredClone(records))]).toEqual([1, here]);
});

test("one process at a time has a folder", async () => {
  const first = await folderElection(scratch.folder)();
  expect(await folderElection(scratch.folder)()).toEqual({ because: expect.stringContaining(scratch.folder) });
  await first.release();
  await (await folderElection(scratch.folder)()).release();
});

test("a standing warning is said once, and again if it comes back", () => {
  const said = [];
  let now = 0;
  const log = sayingOnce(
    logTo((_, message, { target }) => said.push(`${target} ${message}`)),
    300,
    () => now,
  );
  for (const waited of ["58m", "59m", "1h", "1h 1m", "1h 2m", "1h 3m", "1h 4m"]) {
    now += 60;
    for (const target of ["a/1", "a/2"]) log.warn(`No pods for ${waited}.`, { target });
  }
  now += 300;
  log.warn("No pods for 3m.", { target: "a/1" });
  expect(said).toEqual(["a/1 No pods for 58m.", "a/2 No pods for 58m.", "a/1 No pods for 3m."]);
});

test("every route that writes is one for overrides, which is the right that RBAC is asked for", () => {
  const writes = ROUTES.filter((route) => requiredAccess(route, {}).resource === "overrides");
  expect(writes).toEqual(ROUTES.filter(({ method }) => method !== "GET"));
  for (const { path } of writes) expect(path).toMatch(/\/(overrides|suspensions)(\/\{id\})?$/);
});

test("an override of a whole namespace asks RBAC for that namespace, and for no one target", () => {
  const route = ROUTES.find(({ name }) => name === "createNamespaceOverride");
  const access = { verb: "create", resource: "overrides", namespace: "shop", name: undefined };
  expect([route.path, requiredAccess(route, { namespace: "shop" })]).toEqual([
    "/v1/namespaces/{namespace}/overrides",
    access,
  ]);
});
