// Everyone else who writes to the cluster and the table while forewarm runs.
import assert from "node:assert/strict";
import { getControllerState } from "../../../src/controller/state-store.ts";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { createOverride } from "../../../src/overrides/overrides.ts";
import { MemoryTable } from "../../../src/platform/memory-table.ts";
import { HOUR, MINUTE } from "../../../src/series/time.ts";
import { objectOf } from "../scenario.ts";
import { faultyService } from "./faulty-ports.ts";
import { DAMAGED, PAUSED, STATE, stateOf } from "./ledger.ts";

/** The target as Git has it. */
export function manifestOf({ name, own, max, observe, gpus, priority, idleBudget, declared }) {
  const pool = gpus ? { pool: "a100", priority: String(priority) } : {};
  const spec = { maxReplicaCount: max, ...(own !== null && { minReplicaCount: own }) };
  const annotations = { ...pool, "idle-budget": idleBudget?.toString(), "base-replicas": declared?.toString() };
  const unforecast = declared && { triggers: [{ type: "cpu", metadata: { value: "60" } }] };
  return objectOf({
    name,
    annotations: { mode: observe ? "observe" : "active", ...annotations },
    spec: { ...spec, ...unforecast },
  });
}

export function edit({ world }, { id }, { spec = {}, annotations = {} }) {
  const object = world.cluster.get(id);
  const metadata = { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } };
  // Whoever sets the minimum under a damaged state removes that too, as forewarm's message asks.
  if ("minReplicaCount" in spec && metadata.annotations[STATE] === DAMAGED) delete metadata.annotations[STATE];
  world.cluster.put(JSON.parse(JSON.stringify({ ...object, metadata, spec: { ...object.spec, ...spec } })));
}

/** Asks until it hears back, under one idempotency key, as the command line does. */
async function override(run, scope, request, ports = () => faultyService(run).ports) {
  const { ledger, pick } = run;
  const from = Math.floor(ledger.now());
  const asked = { ...request, from, to: from + pick([2, 5, 12, 45]) * MINUTE, reason: "a test" };
  const record = { ...asked, scope, id: `override-${ledger.overrides.length}`, acknowledged: false };
  ledger.overrides.push(record);
  for (let attempt = 0; attempt < 3 && !record.acknowledged; attempt++) {
    const creation = {
      scope,
      id: record.id,
      caller: "operator",
      request: asked,
      fingerprint: record.id,
      requestId: `${record.id}/${attempt}`,
    };
    record.acknowledged = await createOverride(ports(), creation).then(
      () => true,
      () => false,
    );
  }
}

/** Changes to one object. Each can come between ticks, or between a tick's read and its write. */
export const EDITS = {
  "a person edits the minimum": async (run, target) => {
    const { backup } = await getControllerState(run.world.table, run.world.cluster.get(target.id));
    const object = run.world.cluster.get(target.id);
    // Writing the very number that forewarm wrote is no edit that anyone could see.
    const floors = [stateOf(object)?.floor, backup?.state.floor];
    const before = target.own;
    target.own = run.pick([0, 1, 2, 3, 4].filter((minimum) => !floors.includes(minimum)));
    // With no notes of the object, a raise cannot be told from the minimum that it came with.
    const isRaise = target.own > target.declared && target.own !== before && target.noted === before;
    target.raised = isRaise && !run.ledger.confused ? target.own : undefined;
    edit(run, target, { spec: { minReplicaCount: target.own } });
  },
  "GitOps resets the minimum": (run, target) =>
    edit(run, target, { spec: { minReplicaCount: target.own ?? undefined } }),
  // Before KEDA 2.20 nothing stops a maximum below the raised floor.
  "the maximum is lowered": (run, target) => {
    target.max = Math.max(5, target.max - run.pick([1, 3, 6]));
    edit(run, target, { spec: { maxReplicaCount: target.max } });
  },
  "the object is deleted and made again": ({ world }, target) => {
    Object.assign(target, { raised: undefined, noted: undefined });
    world.cluster.delete(target.id);
    world.cluster.put(manifestOf(target));
  },
  "its owner overwrites the object": ({ world }, target) => world.cluster.put(manifestOf(target)),
  "the object is paused": (run, target) => edit(run, target, { annotations: { [PAUSED]: "true" } }),
  "the object is resumed": (run, target) => edit(run, target, { annotations: { [PAUSED]: undefined } }),
  "KEDA writes its status": ({ world }, { id }) => world.cluster.put({ ...world.cluster.get(id), status: {} }),
};

async function spoilItem({ world, pick, ledger }, target, body) {
  const { id } = target;
  const keys = [`target/${id} fit`, `target/${id} notes`, `status ${id}`, "lease reconcile"];
  const [partition, sort] = pick(keys).split(" ");
  // With the state annotation gone, the notes are the last record of the base.
  if (sort === "notes" && ledger.isUnrecorded(target)) return;
  const item = await world.table.get({ partition, sort });
  ledger.confused = true;
  if (sort === "notes") ledger.forget(target);
  if (item) await world.table.put({ ...item, body: body(item.body) });
}

/** Sets how far the service's clock is ahead of the world's. */
export function stepClock({ ledger }, skew) {
  if (skew === ledger.skew) return;
  ledger.closeIdle();
  // What has ended on either clock may be dropped.
  const latest = Math.max(ledger.now(), ledger.now() + skew - ledger.skew) + HOUR;
  for (const each of ledger.overrides) each.passed ||= each.to <= latest;
  Object.assign(ledger, { skew, confused: true });
  for (const target of ledger.targets) target.raised = undefined;
}

/** Only once the notes have a copy of the state. Until then, the annotation is the one record of the base. */
async function loseState(run, target, text, spec = {}) {
  const object = run.world.cluster.get(target.id);
  const [state, { backup }] = [stateOf(object), await getControllerState(run.world.table, object)];
  if (!state || state.floor !== object.spec.minReplicaCount) return;
  if (backup?.state.floor !== state.floor || backup.state.base !== state.base) return;
  // An API server that checks forewarm's patches would refuse this write too.
  if (spec.maxReplicaCount < state.floor) return;
  run.note("a raised floor loses its state");
  Object.assign(target, { unrecorded: state.floor, max: spec.maxReplicaCount ?? target.max });
  edit(run, target, { annotations: { [STATE]: text }, spec });
}

/** It knows no hold and no peak, and so wants every floor down. Its patches are judged, and not applied. */
async function tickAsRival(run) {
  const { world, ledger } = run;
  const { ports, config } = faultyService({ ...run, faultFor: () => undefined, meddle: async () => {} });
  const patch = async (id) => {
    const left = Date.parse(stateOf(world.cluster.get(id))?.expiresAt) / 1000 - ledger.now();
    ledger.check("one writer", () => assert(!(left > 0 && left <= 30 * MINUTE), `a rival patched ${id}`));
    return "conflict";
  };
  const own = { table: new MemoryTable(), fits: { request: async () => {} } };
  const objects = async () => (await ports.cluster.objects()).filter(({ metadata }) => metadata.namespace === "media");
  const rival = { ...ports, ...own, cluster: { ...ports.cluster, objects, patch } };
  for (const _ of [1, 2]) await reconcile(rival, config);
}

/** What happens only between ticks. */
export const INTERVENTIONS = {
  "a replace drops the state and changes the maximum": (run, target) =>
    loseState(run, target, undefined, { maxReplicaCount: Math.min(17, target.max + 1) }),
  "the state is damaged": (run, target) => loseState(run, target, DAMAGED),
  "another forewarm ticks, with a store of its own": tickAsRival,
  "an item is corrupt": (run, target) => spoilItem(run, target, (body) => body.slice(0, 20)),
  "an item is from a newer version": (run, target) =>
    spoilItem(run, target, (body) => body.replace('"version":1', '"version":99')),
  // Only an operator can mend these, so the fault ends with this minute.
  "the overrides are from a newer version": async ({ world, repairs }, { id }) => {
    const item = await world.table.get({ partition: "overrides", sort: id });
    if (!item || repairs.length > 0) return;
    const newer = { ...item, body: item.body.replace('"version":1', '"version":99') };
    await world.table.put(newer);
    repairs.push(() => world.table.putIf(item, item.revision));
  },
  "two operators hold replicas at once": (run, { id }) =>
    Promise.all([3, 5].map((replicas) => override(run, id, { kind: "hold", replicas }))),
  "the clock steps": (run) => stepClock(run, run.ledger.skew === 0 ? run.pick([-HOUR, HOUR]) : 0),
  "a held target is suspended": async (run, { id }) => {
    await override(run, id, { kind: "hold", replicas: 4 });
    await override(run, id, { kind: "suspend" });
  },
  "a target is suspended": (run, { id }) => override(run, id, { kind: "suspend" }),
};

/** The switch, thrown while a tick is under way. */
export const suspendEverything = (run) =>
  override(run, "*", { kind: "suspend" }, () => ({
    ...run.world,
    clock: { now: run.ledger.now, sleep: async () => {} },
  }));
