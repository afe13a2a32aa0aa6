import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { stringify } from "yaml";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { autoscalersIn } from "../../../src/doctor/diagnose.ts";
import { dryRun } from "../../../src/doctor/io/dry-run.ts";
import { buildInventory } from "../../../src/target/inventory.ts";
import { parseManifests } from "../../../src/target/io/manifests.ts";
import { floorTrigger } from "../../../src/target/triggers/floor-trigger.ts";
import { forewarm } from "../../support/cli.ts";
import { codes, diagnoseAll, example, prometheus, vllm } from "../../support/doctor.ts";

const WORKER = "infra/examples/sqs-worker.yaml";
const [scaledObject] = readFileSync(WORKER, "utf8").split("---");

afterEach(() => vi.restoreAllMocks());

async function doctor(args, input = "") {
  vi.spyOn(process, "stdin", "get").mockReturnValue(Readable.from([Buffer.from(input)]));
  const { stdout } = await forewarm("doctor", ...args);
  const { exitCode = 0 } = process;
  process.exitCode = undefined;
  return { exitCode, output: stdout };
}

test("sound manifests pass, and say so", async () => {
  expect(await doctor([WORKER, "infra/examples/vllm.yaml"])).toEqual({
    exitCode: 0,
    output: "Checked 2 ScaledObjects: no findings.",
  });
});

test("a ScaledObject alone passes, with notes on what was not seen", async () => {
  expect(await doctor(["-"], scaledObject)).toEqual({
    exitCode: 0,
    output: expect.stringMatching(/default\/render: info missing-workload.*0 errors, 0 warnings, 2 info\.$/s),
  });
});

test("an error exits with 1, and comes first in the JSON", async () => {
  const { exitCode, output } = await doctor(["-", "--json"], `${scaledObject}  minReplicaCount: 21`);
  expect(exitCode).toBe(1);
  expect(JSON.parse(output)[0]).toEqual({
    target: "default/render",
    code: "min-above-max",
    severity: "error",
    message: expect.stringContaining("21"),
    fix: expect.stringContaining("20"),
  });
});

test("a blank entry among the triggers is a finding", async () => {
  const { output } = await doctor(["-"], scaledObject.replace("  triggers:\n", "$&    -\n"));
  expect(output).toContain("spec.triggers.0: ");
});

test("the dry run has the operator's time zone and metric delay, as the service does", async () => {
  vi.stubEnv("FOREWARM_TIMEZONE", "Asia/Tokyo");
  vi.stubEnv("FOREWARM_METRIC_DELAY", "7m");
  onTestFinished(() => vi.unstubAllEnvs());
  const inventory = buildInventory(example("sqs-worker"));
  const { facts } = await dryRun(autoscalersIn(inventory)[0], inventory, [], async () => undefined);
  expect(facts.settings).toMatchObject({ timezone: "Asia/Tokyo", metricDelay: 420 });
});

test("a name cannot send codes to the terminal", async () => {
  const { output } = await doctor(["-"], 'kind: ScaledObject\nmetadata: {name: "a\\e[2J"}');
  expect(output).toContain("default/a?[2J: error invalid-spec");
});

test.each([
  ["nothing", ["-"], "", "standard input: no Kubernetes object"],
  ["bad YAML", ["-"], "kind: [", "standard input: line 1"],
  ["a missing file", ["none.yaml"], "", "none.yaml: cannot be read"],
])("%s is bad input, not a clean result", async (_, args, input, message) => {
  await expect(doctor(args, input)).rejects.toThrow(UsageError);
  await expect(doctor(args, input)).rejects.toThrow(message);
});

const lineOf = (text, words) => text.split("\n").findIndex((line) => line.includes(words)) + 1;

test("sarif puts each finding on the line of its field, in whichever file that is", async () => {
  const directory = mkdtempSync(join(tmpdir(), "forewarm-doctor-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const [first, ...rest] = parseManifests(readFileSync(WORKER, "utf8"));
  first.spec.triggers[0].metadata.scaleOnInFlight = "false";
  rest.at(-1).spec.replicas = 1;
  const files = {
    "a b.yaml": `# A worker\r\n---\r\n${stringify(first).replaceAll("\n", "\r\n")}`,
    "list.json": JSON.stringify({ kind: "List", items: rest }, null, 2),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(directory, name), text);

  const { version, runs } = JSON.parse(
    (await doctor(["--format", "sarif", ...Object.keys(files).map((name) => join(directory, name))])).output,
  );
  const places = runs[0].results.map(({ ruleIndex, level, locations: [{ physicalLocation }] }) => [
    runs[0].tool.driver.rules[ruleIndex].id,
    level,
    physicalLocation.artifactLocation.uri.split("/").at(-1),
    physicalLocation.region.startLine,
  ]);
  expect([version, places]).toEqual([
    "2.1.0",
    [
      ["fixed-replicas", "warning", "list.json", lineOf(files["list.json"], '"replicas"')],
      ["in-flight-ignored", "warning", "a%20b.yaml", lineOf(files["a b.yaml"], "scaleOnInFlight")],
    ],
  ]);
});

test("github's commands name Helm's template, and a manifest cannot write one of its own", async () => {
  const text = `---\n# Source: chart/templates/a,b.yaml\n${scaledObject.replace("cooldownPeriod", '"50%\\n::add-mask::x"')}`;
  const lines = (await doctor(["-", "--format", "github"], text)).output.split("\n");
  expect(lines[0]).toMatch(
    /^::warning file=chart\/templates\/a%2Cb.yaml,line=1,title=unknown-field::.*50%25\?::add-mask/,
  );
  expect(lines.map((line) => line.split(" ")[0])).toEqual(["::warning", "::notice", "::notice", "Checked"]);
});

test.each([
  [
    "set-aside",
    "must be a pool that has a budget",
    (text) => text.replace("mode: observe", "$&\n    forewarm.dev/pool: h100"),
  ],
  [
    "no-demand",
    "reads no Secret",
    (text) =>
      text
        .replace(/queueURL: .*/, "queueURLFromEnv: QUEUE_URL")
        .replace(/value: https.*/, "valueFrom: {secretKeyRef: {name: a, key: b}}"),
  ],
  ["invalid-spec", "must be ScaledObject", (text) => text.replace("kind: ScaledObject", "kind: Scaledobject")],
])("what the service would never act on is found: %s", async (code, words, change) => {
  vi.stubEnv("FOREWARM_POOLS", "a100=8");
  onTestFinished(() => vi.unstubAllEnvs());
  const { output } = await doctor(["-", "--json"], change(readFileSync(WORKER, "utf8")));
  expect(JSON.parse(output)).toMatchObject([{ code, message: expect.stringContaining(words) }]);
});

/** The vLLM example, after `change` has been made to its ScaledObject. */
function doctorOfVllm(change) {
  const objects = example("vllm");
  change(objects[0]);
  return doctor(["-"], JSON.stringify(objects));
}

const METRIC_FLOOR = { "forewarm.dev/mode": "active", "forewarm.dev/actuator": "metric" };

test("an active target whose floor is a metric passes", async () => {
  const result = await doctorOfVllm(({ metadata, spec }) => {
    Object.assign(metadata.annotations, METRIC_FLOOR);
    spec.triggers.push(floorTrigger("default/chat", "http://prometheus:9090"));
  });
  expect(result).toEqual({ exitCode: 0, output: "Checked 1 ScaledObject: no findings." });
});

test.each([
  ["floor-trigger", (trigger) => [trigger]],
  ["invalid-spec", ({ metadata }) => ({ metadata })],
])("%s does not print the password in an address", async (code, triggersOf) => {
  const { output } = await doctorOfVllm(({ metadata, spec }) => {
    Object.assign(metadata.annotations, METRIC_FLOOR);
    spec.triggers = triggersOf(prometheus("sum(jobs)", {}, { serverAddress: "http://me:hunter2@prometheus" }));
  });
  expect(output).toContain(code);
  expect(output).not.toContain("hunter2");
});

test("a metric may be named like a property of every object", async () => {
  const { exitCode } = await doctorOfVllm(({ spec }) =>
    spec.triggers.push(prometheus('sum(constructor_jobs{app="a"})')),
  );
  expect(exitCode).toBe(0);
});

test.each([
  `\${NAME}`,
  `\${NAME:=5}`,
  "$(NAME)",
  "$NAME",
  "$name",
  "{{ .Values.name }}",
  "<name>",
  "#{Name}#",
  "__NAME__",
])("%s is not judged, wherever it stands", async (text) => {
  for (const change of [
    ({ spec }) => Object.assign(spec.triggers[0].metadata, { queueURL: text }),
    ({ spec }) => Object.assign(spec.triggers[0].metadata, { awsRegion: text }),
    ({ spec }) => Object.assign(spec.triggers[0].metadata, { queueLength: text }),
    ({ spec }) => Object.assign(spec, { maxReplicaCount: text }),
    ({ spec }) => Object.assign(spec.scaleTargetRef, { name: text }),
    ({ metadata }) => Object.assign(metadata.annotations, { "forewarm.dev/cold-start": text }),
  ]) {
    const items = example("sqs-worker");
    change(items[0]);
    const { output } = await doctor(["-", "--json"], JSON.stringify({ kind: "List", items }));
    expect(JSON.parse(output).filter(({ severity }) => severity !== "info")).toEqual([]);
  }
});

test("no field of an example draws an error for being a placeholder", () => {
  const pathsOf = (value, path) =>
    typeof value === "object" ? Object.keys(value).flatMap((key) => pathsOf(value[key], [...path, key])) : [path];
  const errors = ["vllm", "sqs-worker"].flatMap((name) =>
    ["metadata", "spec"]
      .flatMap((top) => pathsOf(example(name)[0][top], [top]))
      .flatMap((path) => {
        const all = example(name);
        path.slice(0, -1).reduce((parent, key) => parent[key], all[0])[path.at(-1)] = `\${NAME}`;
        return diagnoseAll(all).flatMap(({ severity, code }) =>
          severity === "error" ? `${path.join(".")} ${code}` : [],
        );
      }),
  );
  expect(errors).toEqual([]);
});

test("a placeholder that has reached a cluster is an error", () => {
  const found = vllm(({ trigger }) => Object.assign(trigger.metadata, { threshold: `\${LIMIT}` }), ["Deployment"]);
  expect(codes(found)).toEqual(["error invalid-trigger"]);
});

test("demand and throughput are not asked for where a trigger names a model server or a queue", async () => {
  const metadata = { host: "http://mq:15672", queueName: "q", mode: "QueueLength", value: "2" };
  for (const triggers of [
    [prometheus('sum(vllm:num_requests_waiting{model_name="chat"})')],
    [{ type: "rabbitmq", metadata }],
  ]) {
    const items = example("vllm");
    items[0].metadata.annotations = { "forewarm.dev/mode": "active" };
    items[0].spec.triggers = triggers;
    expect((await doctor(["-", "--json"], JSON.stringify({ kind: "List", items }))).output).toBe("[]");
  }
});
