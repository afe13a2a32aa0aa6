import { readFileSync } from "node:fs";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { keepSavings } from "../../../src/controller/fit/savings.ts";
import { awsPublisher } from "../../../src/controller/io/aws/publisher.ts";
import { METRIC_NAMESPACE } from "../../../src/controller/report/metrics.ts";
import { WEEK } from "../../../src/series/time.ts";
import { TARGET_STATES } from "../../../src/status/status.ts";
import { gatewayTo, HOLD, RENDER } from "../../support/api.ts";
import { startLoopback } from "../../support/loopback.ts";
import { addIdleHours } from "../../support/record.ts";
import { ID, scenario, workerOf } from "../../support/scenario.ts";

const STACK = "forewarm-main";
const read = (path) => readFileSync(path, "utf8");
// The formatter pads the cells of tables.
const manual = read("docs/operate.md").replace(/ +\|/g, " |");

/** With the default settings, and the stack's name in place. */
function resourcesOf(path) {
  const resolve = (_, value) =>
    value?.Ref === "AWS::StackName" ? STACK : (value?.["Fn::Sub"]?.replaceAll(/\$\{AWS::StackName}/g, STACK) ?? value);
  return JSON.parse(JSON.stringify(parse(read(path).replace(/\$\{env:\w+, (\d+)}/, "$1")).Resources), resolve);
}

const dashboards = Object.values(resourcesOf("infra/dashboards.yml")).map(({ Properties }) => {
  const { variables = [] } = JSON.parse(Properties.DashboardBody);
  return JSON.parse(variables.reduce((body, { pattern }) => body.replaceAll(pattern, ID), Properties.DashboardBody));
});
const widgets = dashboards.flatMap((dashboard) => dashboard.widgets);
const alarms = Object.entries(resourcesOf("infra/alarms.yml"))
  .filter(([, { Type }]) => Type === "AWS::CloudWatch::Alarm")
  .map(([id, { Properties }]) => ({ id, ...Properties }));

// Each use of a metric becomes { namespace, name, dimensions }. A search leaves some dimensions open.

function fromSearch(text) {
  const [namespace, ...names] = /\{(.*?)\}/.exec(text)[1].split(",");
  const { MetricName, ...fixed } = Object.fromEntries(
    [...text.matchAll(/(\w+)="(.*?)"/g)].map((term) => term.slice(1)),
  );
  const open = Object.fromEntries(names.map((name) => [name, expect.any(String)]));
  return { namespace, name: MetricName, dimensions: { ...open, ...fixed } };
}

function fromRow([namespace, name, ...rest]) {
  if (namespace.expression) return namespace.expression.includes("SEARCH(") ? fromSearch(namespace.expression) : [];
  const pairs = rest.slice(0, -1).flatMap((key, i) => (i % 2 === 0 ? [[key, rest[i + 1]]] : []));
  return { namespace, name, dimensions: Object.fromEntries(pairs) };
}

function fromApi({ Namespace, MetricName, Dimensions }) {
  const dimensions = Object.fromEntries(Dimensions.map(({ Name, Value }) => [Name, Value]));
  return { namespace: Namespace, name: MetricName, dimensions };
}

const watchedBy = (alarm) => fromApi(alarm.Metrics?.[0].MetricStat.Metric ?? alarm);
const used = [
  ...widgets.flatMap(({ properties }) => properties.metrics ?? []).flatMap(fromRow),
  ...dashboards.flatMap(({ variables = [] }) => variables.map(({ search }) => fromSearch(search))),
  ...alarms.map(watchedBy),
].filter(({ namespace }) => !namespace.startsWith("AWS/"));

/** A morning on which everything happens once: a peak, a fight, a shortfall, a stuck worker, a typo, a wrong throughput, a spent budget, a raise and a hold. */
async function eventfulMorning() {
  const { world, runTo, edit } = scenario({ from: "08:56", spec: { minReplicaCount: 2, maxReplicaCount: 12 } });
  world.add(workerOf({ name: "stuck" })).work = () => {};
  world.add(workerOf({ name: "typo", annotations: { "late-cost": "much" } }));
  world.add(workerOf({ name: "wasteful", annotations: { "idle-budget": "0.5", "base-replicas": "1" } }));
  world.add(workerOf({ name: "slow", annotations: { throughput: "4" }, spec: { minReplicaCount: 5 } }));
  for (const clock of ["09:03", "09:06"]) {
    await runTo(clock);
    edit({ spec: { minReplicaCount: 2 } });
  }
  edit({ spec: { minReplicaCount: 60 } }, "media/wasteful");
  await gatewayTo(world)("POST", `${RENDER}/overrides`, { ...HOLD, replicas: 3 });
  await runTo("09:10");
  await addIdleHours(world.table, world.clock.now() - WEEK);
  await world.table.delete({ partition: "savings", sort: ID });
  await keepSavings(world, ID);
  return world.publisher.published;
}

/** What the real publisher sends to AWS of that morning. */
const sent = { metrics: [], events: [] };

beforeAll(async () => {
  const { metrics, events } = await eventfulMorning();
  const aws = await startLoopback(({ body }) => {
    const { Namespace, MetricData = [], Entries = [] } = JSON.parse(body);
    sent.metrics.push(...MetricData.map((datum) => ({ ...datum, Namespace })));
    sent.events.push(...Entries);
    return { Entries: Entries.map(() => ({ EventId: "1" })) };
  });
  vi.stubEnv("AWS_ENDPOINT_URL", aws.url);
  vi.stubEnv("AWS_DISABLE_REQUEST_COMPRESSION", "true");
  const publisher = awsPublisher(STACK);
  await Promise.all([publisher.metrics(metrics), publisher.events(events)]).finally(aws.stop);
  vi.unstubAllEnvs();
});

describe("dashboards and alarms", () => {
  test("use only metrics that the code emits, with the same dimensions", () => {
    const emitted = [...new Set(sent.metrics.map((datum) => JSON.stringify(fromApi(datum))))].map((text) =>
      JSON.parse(text),
    );
    for (const metric of used) expect(emitted).toContainEqual(metric);
  });

  test("leave no metric unused, since each one is billed", () => {
    expect(new Set(used.map(({ name }) => name))).toEqual(new Set(sent.metrics.map(({ MetricName }) => MetricName)));
  });

  test("the morning's troubles pass the thresholds of their alarms, and of no other", () => {
    const passed = alarms.filter(
      (alarm) =>
        alarm.ComparisonOperator === "GreaterThanOrEqualToThreshold" &&
        sent.metrics.some(
          (datum) =>
            JSON.stringify(fromApi(datum)) === JSON.stringify(watchedBy(alarm)) && datum.Value >= alarm.Threshold,
        ),
    );
    expect(passed.map(({ id }) => id)).toEqual([
      "FloorWithoutPodsAlarm",
      "FloorContestedAlarm",
      "IdleBudgetAlarm",
      "AnnotationContradictedAlarm",
    ]);
  });

  test("the variable reaches the custom widget, and each row fills the grid", () => {
    const custom = widgets.filter(({ type }) => type === "custom");
    expect(custom.map(({ properties }) => properties.params)).toEqual([{ show: "savings" }, { target: ID }]);
    for (const dashboard of dashboards)
      expect(dashboard.widgets.reduce((sum, { width }) => sum + width, 0) % 24).toBe(0);
  });

  test("each alarm tells the topic, is on the fleet's dashboard, and points to its entry in the runbook", () => {
    const entries = [...read("docs/runbook.md").matchAll(/^### (.*)$/gm)].map(([, name]) => name);
    expect(alarms).toMatchObject(
      entries.map((name) => ({
        AlarmName: `${STACK}-${name}`,
        AlarmDescription: expect.stringMatching(`docs/runbook.md#${name}$`),
        AlarmActions: [{ Ref: "AlarmTopic" }],
      })),
    );
    expect(widgets.find(({ type }) => type === "alarm").properties.alarms).toEqual(
      alarms.map(({ id }) => `\${${id}.Arn}`),
    );
  });
});

describe("the manual", () => {
  /** The rows of the table whose header begins with `first`, without code marks. */
  const rowsOf = (first) =>
    manual
      .replaceAll("`", "")
      .split("\n\n")
      .find((block) => block.startsWith(`| ${first} |`))
      .split("\n")
      .slice(2)
      .map((row) => row.slice(2, -2).split(" | "));

  test("has each metric that is sent, with its dimensions and unit, and each state", () => {
    const described = ({ MetricName, Dimensions, Unit }) =>
      [MetricName, Dimensions.map(({ Name }) => Name).join(", "), Unit].join();
    expect(new Set(rowsOf("Metric").map((row) => row.slice(0, 3).join()))).toEqual(
      new Set(sent.metrics.map(described)),
    );
    expect(manual).toContain(`The namespace is \`${METRIC_NAMESPACE}\``);
    expect(rowsOf("State").map(([state]) => state)).toEqual(TARGET_STATES);
  });

  test("has each event that is sent, with its fields and version", () => {
    const common = rowsOf("Field");
    const shape = (type, fields) => `${type}: ${fields.sort().join(" ")}`;
    const documented = rowsOf("detail-type").map(([type, fields]) =>
      shape(type, [...common.map(([name]) => name), ...fields.split(", ")]),
    );
    const details = sent.events.map(({ DetailType, Detail }) => [DetailType, JSON.parse(Detail)]);
    expect(new Set(details.map(([type, detail]) => shape(type, Object.keys(detail))))).toEqual(new Set(documented));
    expect(common).toContainEqual(["version", String(details[0][1].version)]);
  });
});
