import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { InvalidTarget, readAnnotations } from "../../../src/target/annotations.ts";
import { readDemand } from "../../../src/target/metrics/read-demand.ts";
import { MAX_DEMAND_LENGTH } from "../../../src/target/metrics/source.ts";

test("queues are read by name or URL, and one that is named twice counts once", () => {
  expect(readDemand("sqs: jobs, https://sqs.eu-west-1.amazonaws.com/123456789012/retries.fifo,jobs")).toEqual({
    kind: "sqs",
    queues: [{ name: "jobs" }, { region: "eu-west-1", account: "123456789012", name: "retries.fifo" }],
  });
});

test("a CloudWatch metric takes dimensions, quoted text and options", () => {
  const text = 'cloudwatch:"Shop/Web/Files In"{Service=images, "Team Name"="a, \\"b\\" {c}"} stat=SampleCount';
  expect(readDemand(`${text} missing=zero region=eu-west-1 account=123456789012`)).toEqual({
    kind: "cloudwatch",
    statistic: "SampleCount",
    missing: "zero",
    metric: {
      region: "eu-west-1",
      account: "123456789012",
      namespace: "Shop/Web",
      name: "Files In",
      dimensions: { Service: "images", "Team Name": 'a, "b" {c}' },
    },
  });
});

test("a CloudWatch metric is summed, and its missing minutes are gaps, unless it says otherwise", () => {
  expect(readDemand("cloudwatch:Shop/Uploads")).toMatchObject({ statistic: "Sum", missing: "gap" });
});

test.each([
  ["alb:app/web/50dc", "AWS/ApplicationELB/RequestCount{LoadBalancer=app/web/50dc}"],
  [
    "alb:app/web/50dc/targetgroup/gpu/73e2 region=eu-west-1",
    "AWS/ApplicationELB/RequestCount{LoadBalancer=app/web/50dc,TargetGroup=targetgroup/gpu/73e2} region=eu-west-1",
  ],
  ['rest-api:"Image API/prod"', 'AWS/ApiGateway/Count{ApiName="Image API",Stage=prod} stat=SampleCount'],
  ["http-api:a1b2c3/$default", "AWS/ApiGateway/Count{ApiId=a1b2c3,Stage=$default}"],
  ["http-api:a1b2c3", "AWS/ApiGateway/Count{ApiId=a1b2c3}"],
])("%s is short for its request count", (short, long) => {
  expect(readDemand(short)).toEqual(readDemand(`cloudwatch:${long} missing=zero`));
});

test("a query is kept as it is written, over several lines, with the namespace that asked", () => {
  const query = 'sum(\n  rate(requests{path=")"}[2m]) # :-)\n)';
  expect(readDemand(`prometheus:main\n${query}`, "chat")).toEqual({
    kind: "prometheus",
    server: "main",
    tenant: "chat",
    query,
  });
});

test("a preset takes labels, quoted as in PromQL or bare", () => {
  expect(readDemand('vllm:main{namespace="chat", model_name=meta-llama/Llama-3.1-8B}')).toEqual({
    kind: "vllm",
    server: "main",
    labels: { namespace: "chat", model_name: "meta-llama/Llama-3.1-8B" },
  });
});

test.each([
  "",
  "render-jobs",
  "constructor:x",
  "sqs:",
  "sqs:two words",
  `sqs:${Array.from({ length: 21 }, (_, index) => `q${index}`)}`,
  "alb:web",
  "alb:app/web/50dc stat=Sum",
  "rest-api:orders{Method=GET}",
  "http-api:a1b2 region=example.com/",
  "cloudwatch:Uploads",
  "cloudwatch:Shop/Uploads{A=1,A=2}",
  "cloudwatch:Shop/Uploads{A=1",
  "cloudwatch:Shop/Uploads stat=Average",
  "cloudwatch:Shop/Uploads mising=zero",
  "cloudwatch:Shop/Uploads account=12",
  "prometheus:sum(rate(x[2m]))",
  "prometheus:https://example.com up",
  "prometheus:main up) or (up",
  "vllm:main",
  'vllm:main{model_name=~"llama.*"}',
  "vllm:main{model_name!=llama}",
  'triton:main{"a} or up{b"=c}',
  "triton:main{__name__=up}",
  "triton:main{model=resnet} weigh=tokens",
  "vllm:main{model_name=llama} weigh=bytes",
  "vllm:main{model_name=llama} weigh=tokens prompt=400",
  "vllm:main{model_name=llama} prompt=400 output=200",
  "kafka:main{consumergroup=workers}",
  "redis-streams:main{stream=jobs}",
  "rabbitmq:main{vhost=shop}",
])("%j is refused by an error that names the annotation and shows a valid value", (text) => {
  expect(() => readDemand(text)).toThrow(InvalidTarget);
  expect(() => readDemand(text)).toThrow(
    expect.toSatisfy(({ message }) =>
      Boolean(readDemand(/^forewarm.dev\/demand .* such as "(.*)"$/.exec(message)?.[1] ?? "")),
    ),
  );
});

test.each([
  ["throughput", `${"1".repeat(250_000)}x`],
  ["service-time", "1".repeat(250_000)],
])("%s is refused at the greatest length that Kubernetes allows", (name, text) => {
  expect(() => readAnnotations({ [`forewarm.dev/${name}`]: text })).toThrow(InvalidTarget);
});

test("the length limit is stated", () => {
  const longest = "prometheus:main ".padEnd(MAX_DEMAND_LENGTH, "x");
  expect(readDemand(longest).kind).toBe("prometheus");
  expect(() => readDemand(`${longest}x`)).toThrow("has 2001 characters, but may have 2000");
});

test("any label value survives quoting", () => {
  const survives = (value: string) =>
    expect(readDemand(`vllm:main{a="${value.replace(/["\\]/g, "\\$&")}"}`)).toMatchObject({ labels: { a: value } });
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'a"\\{}=, \n') }), (value) => void survives(value)),
    { seed: 1 },
  );
});

test("each example in the manual is valid", () => {
  const manual = readFileSync(new URL("../../../docs/demand.md", import.meta.url), "utf8");
  const examples = [...manual.matchAll(/\| `([a-z-]+:[^`]+)` \| (?:measured|annotated)/g)].map(
    ([, text]) => text ?? "",
  );
  expect(examples.map((text) => readDemand(text))).toHaveLength(16);
});
