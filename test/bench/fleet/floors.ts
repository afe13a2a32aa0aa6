import { once } from "node:events";
import { request } from "node:https";
import { createInterface } from "node:readline";
import { STATE_ANNOTATION } from "../../../src/target/state.ts";
import { scaledObjectPath } from "../../support/rig/api-client.ts";
import { idOf, indexIn, inParallel } from "./targets.ts";

/** The hostile ones have no label. */
const ALL = "/apis/keda.sh/v1alpha1/scaledobjects?labelSelector=app";

/** What the API server holds of each target. */
export async function readFloors(cluster) {
  const { items, metadata } = await cluster.get(ALL);
  const targets = new Map(
    items.map(({ metadata: { name, uid, annotations }, spec }) => [
      indexIn(name),
      { uid, floor: spec.minReplicaCount ?? null, state: annotations[STATE_ANNOTATION] ?? null },
    ]),
  );
  return { targets, resourceVersion: metadata.resourceVersion };
}

/** Takes every floor away. */
export async function restoreFloors(cluster) {
  const patch = { metadata: { annotations: { [STATE_ANNOTATION]: null } }, spec: { minReplicaCount: null } };
  await inParallel([...(await readFloors(cluster)).targets], async ([index, { floor, state }]) => {
    if (floor !== null || state !== null) await cluster.patch(scaledObjectPath(idOf(index)), patch);
  });
}

/** Notes when the API server announces each changed floor. */
export async function watchFloors({ server, ca, tokens }, { targets, resourceVersion }) {
  const headers = { authorization: `Bearer ${tokens.admin}` };
  const call = request(`${server}${ALL}&watch=true&resourceVersion=${resourceVersion}`, { ca, headers }).end();
  const [response] = await once(call, "response");
  const landed = new Map<number, number>();
  const lines = createInterface({ input: response })
    // Stopping the watch aborts its response. Any other end shows as floors that never land.
    .on("error", () => {})
    .on("line", (line) => {
      const { metadata, spec } = JSON.parse(line).object;
      const index = indexIn(metadata.name);
      if ((spec.minReplicaCount ?? null) !== targets.get(index).floor) landed.set(index, performance.now());
    });
  return {
    landed,
    stop() {
      lines.close();
      call.destroy();
    },
  };
}
