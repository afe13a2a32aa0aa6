import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { parseEnv, promisify } from "node:util";
import { expect, test } from "vitest";
import { readSettings, SETTING_NAMES } from "../../../infra/settings.ts";
import { stack } from "../../../infra/stack.ts";
import { operatorVariables, readEnvironment } from "../../../src/controller/io/environment.ts";

const server = (fields: object) => JSON.stringify({ main: { url: "https://prometheus.example.com", ...fields } });

test("pools and the metric delay are read, and an empty variable counts as absent", () => {
  expect(
    readEnvironment(operatorVariables, { FOREWARM_POOLS: "a100=16, l4 = 0", FOREWARM_METRIC_DELAY: "90s" }),
  ).toEqual({
    FOREWARM_POOLS: new Map([
      ["a100", 16],
      ["l4", 0],
    ]),
    FOREWARM_METRIC_DELAY: 90,
  });
  expect(readEnvironment(operatorVariables, { FOREWARM_POOLS: " " })).toEqual({
    FOREWARM_POOLS: new Map(),
    FOREWARM_METRIC_DELAY: 120,
  });
});

test.each([
  ["FOREWARM_CLUSTER", "", "FOREWARM_CLUSTER is not set"],
  ["FOREWARM_CLUSTER", "arn:aws:eks:us-east-1:111122223333:cluster/prod", "must be the name of an EKS cluster"],
  ["FOREWARM_CLUSTER_ENDPOINT", "http://cluster.example.com", "must be an https URL"],
  ["FOREWARM_CLUSTER_ENDPOINT", "https://cluster.example.com", "and FOREWARM_CLUSTER_CA must be set together"],
  ["FOREWARM_NAMESPACES", "media,", "FOREWARM_NAMESPACES must be namespaces, separated by commas"],
  ["FOREWARM_NAMESPACE", "media", "Did you mean FOREWARM_NAMESPACES?"],
  ["FOREWARM_POOLS", "a100", "such as a100=16,l4=8"],
  ["FOREWARM_POOLS", "a100=1.5", "such as a100=16,l4=8"],
  ["FOREWARM_POOLS", "a100=1,a100=2", "such as a100=16,l4=8"],
  ["FOREWARM_METRIC_DELAY", "120", "must be a duration with a unit"],
  ["FOREWARM_SUBNETS", "subnet-0a1b2c3d", "and FOREWARM_SECURITY_GROUPS must be set together"],
  ["FOREWARM_ALARM_EMAIL", "pager", "must be an e-mail address"],
  ["FOREWARM_KMS_KEY", "arn:aws:kms:eu-west-1:111122223333:alias/ml", "and not of an alias"],
  ["FOREWARM_PERMISSIONS_BOUNDARY", "boundary", "must be the ARN of an IAM policy"],
  ["FOREWARM_TAGS", "team", "must be KEY=VALUE pairs"],
  ["FOREWARM_TAGS", "aws:team=ml", "must be KEY=VALUE pairs"],
  ["FOREWARM_PROMETHEUS", server({ bearerTokenSecret: "*" }), "must be the name or ARN of a secret"],
  ["FOREWARM_SELECTOR", "a".repeat(4000), "bytes"],
  ["FOREWARM_PROMETHEUS", server({ bearerToken: "secret" }), "Keep it in Secrets Manager"],
  ["FOREWARM_PROMETHEUS", server({ headers: { Authorization: "Basic c2VjcmV0" } }), "Keep it in Secrets Manager"],
])("a bad %s stops the deployment (case %#)", (name, value, message) => {
  expect(() => readSettings({ FOREWARM_CLUSTER: "prod", [name]: value })).toThrow(message);
});

test("the stack deploys only once it is told who hears its alarms, and which queues it may read", async () => {
  const script = 'console.log(Object.keys(require("./infra/stack.cjs").stack.resources.Resources).join())';
  const deploy = (settings) =>
    promisify(execFile)(process.execPath, ["-e", script, "deploy"], { env: { FOREWARM_CLUSTER: "prod", ...settings } });
  await expect(deploy({})).rejects.toThrow(/FOREWARM_ALARM_EMAIL is not set.*\nFOREWARM_QUEUES is not set/);
  const { stdout } = await deploy({ FOREWARM_ALARM_EMAIL: "none", FOREWARM_QUEUES: "none" });
  expect([stdout.includes("ApiRole"), stdout.includes("AlarmEmail")]).toEqual([true, false]);
});

test("the deployment page lists every setting, and no other", () => {
  const rows = readFileSync("docs/deploy.md", "utf8").matchAll(/^\| `(FOREWARM_\w+)`/gm);
  expect([...rows].map(([, name]) => name).sort()).toEqual(SETTING_NAMES.toSorted());
});

test("with FOREWARM_QUEUES=none, no role may read a queue but the stack's own", () => {
  const template = (FOREWARM_QUEUES) => JSON.stringify(stack({ FOREWARM_CLUSTER: "prod", FOREWARM_QUEUES }));
  expect(template("")).toContain(":sqs:*:*:*");
  expect(template("none")).not.toMatch(/:sqs:|"none"|"Resource":\[\]/);
});

test("an .env of the first release gives the stack that it gave then", () => {
  const sample = (name) => readFileSync(`test/fixtures/stored/env-1/${name}`, "utf8");
  // A new feature may give one role a call that another has. What the roles can reach together must stay.
  const shape = (json) => {
    const reach = new Set();
    const rest = JSON.parse(json, (key, value) => {
      if (key === "Statement") for (const { Action, ...scope } of value) reach.add(JSON.stringify(scope));
      return key === "Statement" || key === "apiEvents" ? undefined : value;
    });
    return { rest, reach };
  };
  expect(shape(JSON.stringify(stack(parseEnv(sample("settings.env")))))).toEqual(shape(sample("stack.json")));
});
