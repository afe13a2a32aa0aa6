import { expect, test, vi } from "vitest";
import { release } from "../../../src/release/release.ts";
import { getStatus } from "../../../src/status/store.ts";
import { HPA } from "../../../src/target/kinds/hpa.ts";
import { gatewayTo, HOLD } from "../../support/api.ts";
import { ID, scenario } from "../../support/scenario.ts";

const HPA_ID = "media/hpa_chat";

/** An HPA that is held at 5, beside a ScaledObject. From 08:02 the HPAs cannot be listed. */
async function outage(ofHpa = {}, ofScaledObject = {}) {
  const config = { pools: new Map([["a100", 4]]) };
  const s = scenario({ from: "08:00", days: 0, config, annotations: ofScaledObject });
  const { cluster, log } = s.world;
  cluster.put({
    kind: HPA.name,
    metadata: { namespace: "media", name: "chat", annotations: { "forewarm.dev/mode": "active", ...ofHpa } },
    spec: { scaleTargetRef: { kind: "Deployment", name: "render" }, maxReplicas: 9 },
  });
  const hold = (name, replicas) =>
    gatewayTo(s.world)("POST", `/v1/namespaces/media/targets/${name}/overrides`, { ...HOLD, replicas, duration: 7200 });
  await s.runTo("08:00");
  await hold("hpa_chat", 5);
  await s.runTo("08:01");
  expect(s.statusAt("08:01", "hpa_chat").floor).toBe(5);

  const list = cluster.objects.bind(cluster);
  cluster.objects = async (unlisted) => {
    unlisted?.(HPA, new Error("Kubernetes answered 500"));
    return (await list()).filter(({ kind }) => kind !== HPA.name);
  };
  const errors = vi.spyOn(log, "error").mockReturnValue();
  await hold("render", 3);
  await s.runTo("08:02");
  return { s, errors };
}

test("a kind that cannot be listed stops no other, and its targets count as errors and are not forgotten", async () => {
  const { s, errors } = await outage();
  expect(s.minimumAt("08:02")).toBe(3);
  expect(await getStatus(s.world.table, HPA_ID)).toMatchObject({ floor: 5 });
  expect(s.metrics("TargetErrors").at(-1).value).toBe(1);
  expect(errors.mock.calls).toMatchObject([[expect.any(String), { error: expect.stringMatching(/^horiz.*500$/) }]]);
});

test.each([
  ["its pool", { "forewarm.dev/pool": "a100" }, { pool: "a100" }],
  ["the target that it spills to", { "forewarm.dev/spill-to": "render" }, {}],
])("%s waits for a target that cannot be listed, until that one's floor has expired", async (_, ofHpa, ofOther) => {
  const { s } = await outage(ofHpa, ofOther);
  expect(s.metrics("TargetErrors").at(-1).value).toBe(2);
  await s.runTo("08:31");
  expect([s.minimumAt("08:30"), s.minimumAt("08:31")]).toEqual([null, 3]);
});

test("release restores the other kinds, and reports the one that it could not list", async () => {
  const { s } = await outage();
  expect(await release(s.world)).toEqual([
    { target: ID, from: 3, to: null },
    { target: HPA.plural, error: "Kubernetes answered 500" },
  ]);
});
