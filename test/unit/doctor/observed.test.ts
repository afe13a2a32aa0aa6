import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { missingPermissions, permissionsFor, SERVICE_GROUP } from "../../../src/doctor/access.ts";
import { shortHistory, slowestPhase } from "../../../src/doctor/observed.ts";
import { HOUR } from "../../../src/series/time.ts";
import { parseManifests } from "../../../src/target/io/manifests.ts";
import { KINDS } from "../../../src/target/kinds/registry.ts";

const PERMISSIONS = permissionsFor(KINDS, ["queues"], ["LeaderWorkerSet"]);

const start = (waitingForNode, starting, loading) => ({
  waitingForNode,
  starting,
  loading,
  total: waitingForNode + starting + loading,
});

test.each([
  [start(200, 60, 60), "spare nodes"],
  [start(1, 200, 60), "Pre-pull"],
  [start(1, 60, 200), "local disk"],
])("the longest phase of %j has the remedy %s", (slow, remedy) => {
  expect(slowestPhase([slow])[0].fix).toContain(remedy);
});

test("one freak does not decide the longest phase", () => {
  expect(slowestPhase([start(0, 10, 90), start(3000, 10, 90), start(0, 10, 80)])[0].message).toMatch(
    /takes 1m 40s .*loading the model, at 1m 30s/,
  );
});

test("a quick start, or none, needs no remedy", () => {
  expect([slowestPhase([start(1, 8, 50)]), slowestPhase([])]).toEqual([[], []]);
});

test.each([
  [0, [{ severity: "warning", fix: expect.stringContaining("name") }]],
  [47, [{ severity: "warning", message: expect.stringContaining("1d 23h") }]],
  [48, [{ severity: "info" }]],
  [335, [{ severity: "info", message: expect.stringContaining("weekly") }]],
  [336, []],
])("%d hours of history among gaps are judged by what they can show", (hours, problems) => {
  const values = new Float64Array(360).fill(Number.NaN).fill(0, 0, hours);
  expect(shortHistory({ start: 0, step: HOUR, values })).toMatchObject(problems);
});

test("the permissions that are checked are those that infra/rbac.yaml grants", () => {
  const [role, binding] = parseManifests(readFileSync("infra/rbac.yaml", "utf8"));
  const granted = role.rules.flatMap(({ apiGroups: [group], resources, verbs }) =>
    resources.flatMap((resource) => verbs.map((verb) => ({ verb, group, resource }))),
  );
  const asText = (permissions) => permissions.map(({ verb, group, resource }) => `${verb} ${group}/${resource}`).sort();
  // The service reads one object as a list of one.
  // A ConfigMap is granted by name, apart from this role.
  expect(asText(PERMISSIONS.filter(({ name }) => !name))).toEqual(
    asText(granted).filter((each) => each !== "get keda.sh/scaledobjects"),
  );
  expect(binding.subjects).toMatchObject([{ kind: "Group", name: SERVICE_GROUP }]);
});

test("a denied patch is an error only where a target is active", () => {
  const access = {
    who: "service",
    namespace: "media",
    allowsAny: true,
    denied: PERMISSIONS.filter(({ verb }) => verb === "patch"),
  };
  expect([true, false].map((isActive) => missingPermissions(access, isActive)[0].severity)).toEqual([
    "error",
    "warning",
  ]);
});

test("a service that is not installed yet is one warning", () => {
  expect(missingPermissions({ who: "service", namespace: "media", denied: PERMISSIONS }, true)).toMatchObject([
    { severity: "warning" },
  ]);
});
