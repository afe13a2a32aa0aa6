import { expect, test } from "vitest";
import { MetricActuator } from "../../../src/controller/metric-actuator.ts";
import { Scheduler } from "../../../src/controller/scheduler.ts";
import { FileTable } from "../../../src/platform/io/file-table/table.ts";
import { release } from "../../../src/release/release.ts";
import { gatewayTo, HOLD, RENDER } from "../../support/api.ts";
import { ID, scenario, timeOf } from "../../support/scenario.ts";

const STATE = "forewarm.dev/state";
const ACTUATOR = "forewarm.dev/actuator";

/** A target with a base of 2 and no peak near, so that only holds move its floor. */
function published(annotations = { actuator: "metric" }) {
  const { world, edit } = scenario({ from: "08:00", days: 0, annotations, spec: { minReplicaCount: 2 } });
  let actuator = new MetricActuator(world.cluster, world);
  return {
    world,
    edit,
    restart: () => (actuator = new MetricActuator(world.cluster, world)),
    requested: () => actuator.requested().get(ID),
    override: (body) => gatewayTo(world)("POST", `${RENDER}/overrides`, body),
    async tickAt(clock) {
      world.clock.time = timeOf(clock);
      return (await new Scheduler({ ...world, actuator }, world.config).tick())[0];
    },
  };
}

async function held(annotations = undefined) {
  const target = published(annotations);
  await target.tickAt("08:00");
  await target.override({ ...HOLD, replicas: 7, duration: 3600 });
  await target.tickAt("08:01");
  return target;
}

test("publishes the floor, and 0 at the base, and never writes to the object", async () => {
  const { world, tickAt, override, requested } = published();
  const before = world.cluster.get(ID);
  expect([(await tickAt("08:00")).floor, requested()]).toEqual([2, 0]);
  await override({ ...HOLD, replicas: 7, duration: 600 });
  expect([await tickAt("08:01"), requested()]).toMatchObject([{ floor: 7, base: 2, reason: "hold" }, 7]);
  expect([(await tickAt("08:02")).floor, requested()]).toEqual([7, 7]);
  expect([(await tickAt("08:11")).floor, requested()]).toEqual([2, 0]);
  expect(world.cluster.get(ID)).toBe(before);
  const changes = world.publisher.published.events.filter(({ type }) => type === "FloorChanged");
  expect(changes.map(({ detail }) => [detail.from, detail.to])).toEqual([
    [2, 7],
    [7, 2],
  ]);
});

test("a suspended floor outlasts a restart", async () => {
  const { tickAt, override, requested, restart } = await held();
  await override({ kind: "suspend", duration: 7200, reason: "incident" });
  restart();
  expect([(await tickAt("08:02")).state, requested()]).toEqual(["suspended", 7]);
});

test("a floor that no tick renews expires", async () => {
  const { world, requested } = await held();
  const at = (clock) => Object.assign(world.clock, { time: timeOf(clock) }) && requested();
  expect([at("08:30"), at("08:31")]).toEqual([7, 0]);
});

test.each([
  [{ "forewarm.dev/mode": "observe" }, 0, 2],
  [{ "forewarm.dev/mode": undefined }, 0, 2],
  [{ [ACTUATOR]: "patch" }, undefined, 7],
])("after %o the series is %s and the minimum %s", async (annotations, series, minimum) => {
  const { world, edit, tickAt, requested } = await held();
  edit({ annotations });
  await tickAt("08:02");
  expect([requested(), world.cluster.get(ID).spec.minReplicaCount]).toEqual([series, minimum]);
});

test("a new minimum under a published floor is the base", async () => {
  const { edit, tickAt, requested } = await held();
  edit({ spec: { minReplicaCount: 4 } });
  expect([await tickAt("08:02"), requested()]).toMatchObject([{ base: 4, floor: 7 }, 7]);
  expect([(await tickAt("09:01")).floor, requested()]).toEqual([4, 0]);
});

test("a switch in the middle of a hold publishes first, and then hands the object back", async () => {
  const { world, edit, tickAt, requested } = await held({});
  edit({ annotations: { [ACTUATOR]: "metric" } });
  await tickAt("08:02");
  expect([requested(), world.cluster.get(ID).spec.minReplicaCount]).toEqual([7, 7]);
  await tickAt("08:17");
  const { spec, metadata } = world.cluster.get(ID);
  expect([requested(), spec.minReplicaCount, metadata.annotations[STATE]]).toEqual([7, 2, undefined]);
});

test("a switch that also drops the state annotation still hands the object back", async () => {
  const { world, edit, tickAt, requested } = await held({});
  edit({ annotations: { [ACTUATOR]: "metric", [STATE]: undefined } });
  for (const clock of ["08:02", "08:17"]) await tickAt(clock);
  const { spec, metadata } = world.cluster.get(ID);
  expect([requested(), spec.minReplicaCount, metadata.annotations[STATE]]).toEqual([7, 2, undefined]);
});

test.each([
  [20, 0],
  [19, 1],
])("%i replicas under a floor of 22 raise %i alarms, since the HPA has a tolerance", async (replicas, alarms) => {
  const { world, tickAt, override } = published();
  const [workload] = await world.cluster.workloads("media");
  world.cluster.putWorkload({ ...workload, status: { replicas, readyReplicas: replicas } });
  await tickAt("08:00");
  await override({ ...HOLD, replicas: 22 });
  for (const clock of ["08:01", "08:25"]) await tickAt(clock);
  expect(world.publisher.published.events.filter(({ type }) => type === "FloorWithoutPods")).toHaveLength(alarms);
});

test("where nothing serves /metrics, the target is set aside and untouched", async () => {
  const { world } = published();
  const message = expect.stringMatching(/actuator is "metric", but this deployment .* Helm chart/);
  expect(await world.tick()).toMatchObject([{ state: "set-aside", floor: 2, message }]);
});

test("the sample of a stored floor opens", async () => {
  const { world } = published();
  const table = new FileTable("test/fixtures/stored/run-1", world.clock);
  const actuator = new MetricActuator(world.cluster, { ...world, table });
  await actuator.objects();
  expect([...actuator.requested()]).toEqual([[ID, 7]]);
  expect(await table.query({ partition: "floors" })).toHaveLength(1);
});

test("release withdraws a published floor, and it stays down while forewarm is suspended", async () => {
  const { world, tickAt, override, requested, restart, edit } = await held();
  await override({ kind: "suspend", duration: 7200, reason: "incident" });
  expect(await release(world, { expiredOnly: true })).toEqual([]);
  expect(await release(world)).toEqual([{ target: ID, published: true }]);
  expect(await release(world)).toEqual([]);
  expect([(await tickAt("08:02")).floor, requested()]).toEqual([2, 0]);
  edit({ annotations: { [STATE]: undefined } });
  restart();
  expect([(await tickAt("08:03")).floor, requested()]).toEqual([2, 0]);
});

test("after a release, a service that is not suspended publishes again and leaves no trace on the object", async () => {
  const { world, tickAt, requested } = await held();
  await release(world);
  await tickAt("08:02");
  const { spec, metadata } = world.cluster.get(ID);
  expect([requested(), spec.minReplicaCount, metadata.annotations[STATE]]).toEqual([7, 2, undefined]);
});
