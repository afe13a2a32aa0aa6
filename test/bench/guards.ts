// Shows that the fault schedules can fail. Each guard in turn is blinded, by hiding from the service what the guard
// looks at, and the schedules must notice. Only the ports and the public names are used, so no rename breaks it.
// Usage: guards.ts [MAX_SCHEDULES] [PART_OF_A_NAME]
import { runSchedule } from "../support/faults/schedule.ts";

const [maxSchedules = 3000, word = ""] = process.argv.slice(2);
const STATE = "forewarm.dev/state";

/** Replaces one method of one port. */
const replacing = (port, method, replace) => (service) => {
  const real = service.ports[port][method];
  service.ports[port] = { ...service.ports[port], [method]: replace(real, service.ports) };
};

const showing = (change) =>
  replacing("cluster", "objects", (real) => async () => {
    const objects = structuredClone(await real());
    for (const object of objects) change(object.metadata.annotations, object.spec);
    return objects;
  });

const hiding = (name) => showing((annotations) => delete annotations[name]);

/** Changes the stored JSON of some items as they are read. */
const reading = (isChosen, change) =>
  replacing("table", "get", (real, ports) => async (key) => {
    const item = await real(key);
    if (!item?.body.endsWith("}") || !isChosen(key)) return item;
    return { ...item, body: JSON.stringify(JSON.parse(item.body), (name, value) => change(name, value, ports)) };
  });

const isOverrides = ({ partition }) => partition === "overrides";
const forgetting = (field) =>
  reading(
    ({ sort }) => sort === "notes",
    (name, value) => (name === field ? undefined : value),
  );

/** Gives each tick the first answer that it had for a key. */
function readingOnce(real) {
  const answers = new Map();
  return (key) => {
    if (isOverrides(key) && !answers.has(key.sort)) answers.set(key.sort, real(key));
    return isOverrides(key) ? answers.get(key.sort) : real(key);
  };
}

/** Each is named by the promise that must break, and then by the guard. */
const GUARDS = {
  "base: the base is read from the state": (service) =>
    [hiding(STATE), forgetting("backup")].map((blind) => blind(service)),
  "base: the notes restore a lost state": forgetting("backup"),
  "comes down: the notes outlast the annotations": replacing(
    "table",
    "query",
    (real) => async (query) => (query.partition === "status" ? [] : real(query)),
  ),
  "one writer: a floor names its writer": showing((annotations) => {
    annotations[STATE] &&= annotations[STATE].replace(/,"writer":"[^"]*"/, "");
  }),
  "base: another writer's value is the base": showing((annotations, { minReplicaCount = 0 }) => {
    if (annotations[STATE]?.endsWith("}")) {
      annotations[STATE] = JSON.stringify({ ...JSON.parse(annotations[STATE]), floor: minReplicaCount });
    }
  }),
  "base: patches are conditional": replacing("cluster", "patch", (real) => (id, patch) => {
    return real(id, { ...patch, metadata: { ...patch.metadata, resourceVersion: undefined } });
  }),
  "base: a changed object is not patched again": ({ ports }) => {
    const { objects, object } = ports.cluster;
    let listed = [];
    ports.cluster.objects = async () => (listed = await objects());
    ports.cluster.object = async (id) => {
      const { resourceVersion, name } = (await object(id)).metadata;
      const old = listed.find(({ metadata }) => metadata.name === name);
      return old && { ...old, metadata: { ...old.metadata, resourceVersion } };
    };
  },
  "limits: no floor is below the base": showing((annotations) => (annotations["forewarm.dev/base-replicas"] = "0")),
  "limits: no floor is above the maximum": showing((_, spec) => (spec.maxReplicaCount = 100)),
  "pool: only GPUs known to be free are handed on": replacing("cluster", "patch", (real) => (id, patch) => {
    return real(id, patch).then(
      () => "patched",
      () => "patched",
    );
  }),
  "hands off: observe mode patches nothing": showing((annotations) => (annotations["forewarm.dev/mode"] = "active")),
  "hands off: a pause is honoured": hiding("autoscaling.keda.sh/paused"),
  "hands off: a suspension stops the tick under way": replacing("table", "get", readingOnce),
  "hands off: unreadable overrides are not none": replacing("table", "get", (real) => (key) => {
    const ifReadable = (item) => (item?.body.includes('"version":1') ? item : undefined);
    return isOverrides(key) ? real(key).then(ifReadable, () => undefined) : real(key);
  }),
  "override kept: overrides are written conditionally": replacing(
    "table",
    "putIf",
    (real, { table }) =>
      (item, revision) => {
        return isOverrides(item) ? table.put(item).then(() => true) : real(item, revision);
      },
  ),
  "override ends: an override ends": reading(isOverrides, (name, value) => (name === "to" ? value + 3600 : value)),
  "recovery: a crashed tick's lease lapses": reading(
    ({ partition }) => partition === "lease",
    (name, value, { clock }) => (name === "until" && value > 0 ? clock.now() + 10 : value),
  ),
  "recovery: a lost fit is asked for again": replacing("fits", "request", () => async () => {}),
  "idle budget: idle time has a budget": hiding("forewarm.dev/idle-budget"),
  "limits: a person's raise stands": forgetting("manual"),
  "share: a forged base buys nothing": forgetting("own"),
  "share: a namespace has its share": (service) => (service.config = { ...service.config, shares: undefined }),
  "a hostile tenant: a pool does not wait for one member": replacing("clock", "setAlarm", () => () => () => {}),
};

const chosen = Object.entries(GUARDS).filter(([name]) => name.includes(word));
let caught = 0;
for (const [name, blind] of chosen) {
  const [promise, guard] = name.split(": ");
  let violation = "";
  for (let seed = 0; seed < Number(maxSchedules) && !violation; seed++) {
    violation = (await runSchedule(seed, {}, blind)).find((each) => each.includes(`: ${promise}: `)) ?? "";
  }
  console.log(`${guard.padEnd(42)} ${violation || "NOT CAUGHT"}`);
  caught += Number(violation !== "");
}
console.log(JSON.stringify({ guards: chosen.length, caught }));
process.exitCode = caught === chosen.length ? 0 : 1;
