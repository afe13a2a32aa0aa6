// The ways in which forewarm can lose a target for good. After each, no floor may stand.
import assert from "node:assert/strict";
import { getWriter } from "../../../src/controller/lease.ts";
import { MetricActuator } from "../../../src/controller/metric-actuator.ts";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { release } from "../../../src/release/release.ts";
import { DAY, MINUTE } from "../../../src/series/time.ts";
import { faultyService } from "./faulty-ports.ts";
import { STATE } from "./ledger.ts";
import { edit } from "./meddlers.ts";

/** A tick that meets no fault, and whose patches the ledger does not judge. */
function tick(run, changed = {}, actuator = undefined) {
  const { ports, config } = faultyService(run);
  const cluster = { ...ports.cluster, patch: (id, patch) => run.world.cluster.patch(id, patch), ...changed };
  return reconcile({ ...ports, cluster, actuator }, config);
}

/** Overrides last 45 minutes at most, and a suspension rightly keeps a floor. */
function outlastSuspensions({ world, ledger }) {
  const ends = ledger.overrides.filter(({ kind }) => kind === "suspend").map(({ to }) => to);
  world.clock.time = Math.max(world.clock.time, ...ends);
}

function cronJob({ world }, after) {
  world.clock.time += after;
  return release(world, { expiredOnly: true });
}

export const ENDINGS = {
  "mode and state are removed": async (run) => {
    const annotations = { "forewarm.dev/mode": undefined, [STATE]: undefined };
    for (const target of run.ledger.targets) edit(run, target, { annotations });
    outlastSuspensions(run);
    await tick(run);
  },
  "forewarm is uninstalled, or stopped in a terminal": async ({ world }) =>
    release(world, { writer: await getWriter(world.table) }),
  "the labels leave the selector": async (run) => {
    await tick(run, { objects: async () => [], covers: () => false });
    await cronJob(run, 35 * MINUTE);
  },
  "the clock runs a day ahead, and forewarm dies": async (run) => {
    const { world } = run;
    for (const { id } of run.ledger.targets) {
      const state = JSON.parse(world.cluster.get(id).metadata.annotations[STATE] ?? "{}");
      const expiresAt = new Date((world.clock.now() + DAY) * 1000).toISOString();
      if (state.expiresAt) edit(run, { id }, { annotations: { [STATE]: JSON.stringify({ ...state, expiresAt }) } });
    }
    await cronJob(run, 5 * MINUTE);
  },
  "the floor becomes a metric, and is released": async (run) => {
    const { world, ledger } = run;
    await release(world);
    for (const target of ledger.targets) edit(run, target, { annotations: { "forewarm.dev/actuator": "metric" } });
    const actuator = new MetricActuator(world.cluster, world);
    await tick(run, {}, actuator);
    await release(world);
    await actuator.objects();
    const published = [...actuator.requested()].filter(([, floor]) => floor > 0);
    ledger.check("comes down", () => assert(published.length === 0, `${published} is still published`));
  },
};

export async function endWith(run, name) {
  const { world, ledger } = run;
  const minimumOf = ({ id }) => world.cluster.get(id).spec.minReplicaCount ?? null;
  const raised = ledger.targets.some((target) => minimumOf(target) > (target.own ?? 0));
  run.note(`${name}${raised ? ", under a raised floor" : ""}`);
  await ENDINGS[name](run);
  for (const target of ledger.targets) {
    const [live, { id, own, declared = own }] = [minimumOf(target), target];
    ledger.check("comes down", () => assert(live === own || live === declared, `${id} has ${live} after: ${name}`));
  }
}
