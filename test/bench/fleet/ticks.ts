import assert from "node:assert/strict";
import { MINUTE } from "../../../src/series/time.ts";
import { eventually } from "../../support/rig/server.ts";
import { holdings } from "./bill.ts";
import { readFloors, restoreFloors, watchFloors } from "./floors.ts";
import { hostileRows, isHostile } from "./hostile.ts";
import { recordRows } from "./record.ts";
import { copyRows } from "./rehearsal.ts";
import { listen } from "./stack.ts";
import { createTargets, indexes, indexIn, kindOf, nameOf } from "./targets.ts";

/** One tick, with the seconds from its start at which each changed floor landed on the API server. */
async function watchedTick({ cluster, aws }, reconcile, at: number) {
  const before = await readFloors(cluster);
  const watch = await watchFloors(cluster, before);
  const tick = await reconcile.invoke({}, at);
  const after = await readFloors(cluster);
  const changed = [...after.targets].filter(([index, { floor }]) => floor !== before.targets.get(index).floor);
  await eventually("the watch to catch up", () => watch.landed.size >= changed.length, 5000);
  watch.stop();
  const landed = new Map([...watch.landed].map(([index, time]) => [index, (time - tick.startedAt) / 1000]));
  const rows = [...aws.rows.values()].filter(({ pk }) => pk.S === "status");
  const statuses = rows
    .map(({ body }) => JSON.parse(body.S))
    .filter(({ at: time, target }) => time >= at && !isHostile(target));
  return { ...tick, landed, statuses };
}

/** A fast tick proves nothing unless it did all its work. */
function assertComplete({ landed, statuses, log }, size: number) {
  const left = statuses.find(
    ({ target }) => kindOf(indexIn(target)).shape === "peaking" && !landed.has(indexIn(target)),
  );
  assert.ok(landed.size >= size / 5, `Only ${landed.size} of ${size} floors changed, and not ${JSON.stringify(left)}`);
  assert.equal(statuses.length, size, "Every target has a new status");
  assert.deepEqual(log.match(/^(?!.*"target":"hostile\/).*"level":"(ERROR|WARN)".*/gm) ?? [], []);
  for (const { target, state, message, warnings } of statuses) {
    assert.ok(!["waiting", "failing", "set-aside"].includes(state), `${target}: ${message}`);
    assert.doesNotMatch(warnings.join(), /could not|was not written/, target);
  }
}

/** A new process takes the fleet over in one tick, and the next tick is the one measured. `fault` gives its own end. */
export async function playTicks(rig, { rows, raiseAt }, fault = async (_rig) => () => {}) {
  const { cluster, aws, start } = rig;
  await restoreFloors(cluster);
  const { targets } = await readFloors(cluster);
  aws.rows = new Map([...copyRows(rows, targets), ...(await recordRows(raiseAt, targets)), ...hostileRows(raiseAt)]);
  const reconcile = start("Reconcile");
  const first = await reconcile.invoke({}, raiseAt - MINUTE);
  const end = await fault(rig);
  const tick = await watchedTick(rig, reconcile, raiseAt).finally(end);
  await reconcile.stop();
  return { first, tick, reconcile };
}

/** Grows the fleet to `size`, and plays its ticks with no fault. */
export async function measureFleet(rig, rehearsal, size: number) {
  await createTargets(rig.cluster, indexes((await readFloors(rig.cluster)).targets.size, size));
  const played = await playTicks(rig, rehearsal);
  assertComplete(played.tick, size);
  return {
    ...played,
    size,
    held: holdings(rig.aws, rehearsal.raiseAt).filter(({ subject }) => !subject.includes("hostile/")),
  };
}

/** Ten targets whose floors are due to rise, spread over the fleet. The last is in a pool. */
export function tenOf(size: number) {
  const peaking = indexes(0, size).filter((index) => kindOf(index).shape === "peaking");
  const alone = peaking.filter((index) => !kindOf(index).pooled);
  return [...indexes(0, 9).map((i) => alone[Math.floor((i * alone.length) / 9)]), peaking.at(-1)];
}

function hangInAws(aws, hangs) {
  aws.hangs = hangs;
  return () => {
    aws.hangs = () => false;
  };
}

export const hangCloudWatch = ({ aws }) => hangInAws(aws, (operation) => operation.endsWith("MetricData"));

/** Their queues never answer, and nor does an admission webhook that each patch of theirs has to pass. */
export async function hangTargets({ aws, cluster }, targets: number[]) {
  let called = false;
  const url = await listen(() => {
    called = true;
  });
  const webhook = {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "hang" },
    webhooks: [
      {
        name: "hang.forewarm.dev",
        clientConfig: { url },
        rules: [{ apiGroups: ["keda.sh"], apiVersions: ["*"], resources: ["scaledobjects"], operations: ["UPDATE"] }],
        objectSelector: { matchExpressions: [{ key: "app", operator: "In", values: targets.map(nameOf) }] },
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
      },
    ],
  };
  const path = `/apis/${webhook.apiVersion}/validatingwebhookconfigurations`;
  await cluster.post(path, webhook);
  const answer = hangInAws(
    aws,
    (operation, body) => operation === "GetQueueAttributes" && targets.includes(indexIn(body)),
  );
  return async () => {
    answer();
    await cluster.delete(`${path}/hang`);
    assert.ok(called, "No patch reached the webhook");
  };
}
