import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, parseAllDocuments, stringify } from "yaml";
import { fillSections, OPTIONAL_KINDS } from "../../../../infra/kinds.ts";
import { PrometheusMetrics } from "../../../../src/controller/io/metrics.ts";

const read = (path) => readFileSync(path, "utf8");
const find = (file, kind) =>
  parseAllDocuments(fillSections(read(`infra/${file}`)))
    .map((document) => document.toJS())
    .find((object) => object.kind === kind);

test.each(["rbac.yaml", "admission-policy.yaml", "release/cronjob.yaml", "chart/values.yaml"])(
  "infra/%s has the kinds of the registry",
  async (file) => {
    const text = read(`infra/${file}`);
    expect(text).toContain("# generated: ");
    await expect(fillSections(text)).toMatchFileSnapshot(`../../../../infra/${file}`);
  },
);

test("the chart's rules are those of infra/", async () => {
  const rules = {
    kinds: OPTIONAL_KINDS,
    service: find("rbac.yaml", "ClusterRole").rules,
    release: find("release/cronjob.yaml", "ClusterRole").rules,
    policy: { ...find("admission-policy.yaml", "ValidatingAdmissionPolicy").spec, matchConditions: undefined },
  };
  const header = "# Made from the manifests in infra/, by: npx vitest run test/unit/controller/io/chart -u\n";
  await expect(header + stringify(rules)).toMatchFileSnapshot("../../../../infra/chart/files/rules.yaml");
});

test("the chart has the package's version", () => {
  expect(parse(read("infra/chart/Chart.yaml")).appVersion).toBe(JSON.parse(read("package.json")).version);
});

test.each(["infra/chart/files/alerts.yaml", "infra/chart/files/dashboard.yaml", "docs/deploy.md", "docs/operate.md"])(
  "%s names only metrics that are served",
  async (file) => {
    const { text } = await new PrometheusMetrics().scrape(undefined);
    const named = read(file).match(/forewarm_\w+/g);
    expect(named.filter((name) => !text.includes(`# TYPE ${name} `))).toEqual([]);
  },
);

test("the chart's policy on pods is that of infra/", async () => {
  const policy = { ...find("scale-in.yaml", "ValidatingAdmissionPolicy").spec, matchConditions: undefined };
  const header = "# Made from infra/scale-in.yaml, by: npx vitest run test/unit/controller/io/chart -u\n";
  await expect(header + stringify(policy)).toMatchFileSnapshot("../../../../infra/chart/files/scale-in-policy.yaml");
});
