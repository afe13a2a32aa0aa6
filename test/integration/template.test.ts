import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { CompositeEngine, TemplateFile } from "@aws/cloudformation-validate";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROUTES, THROTTLE } from "../../src/api/io/routes.ts";
import { type PackagedStack, packageStack, resourcesOf, statementsOf } from "../support/rig/package.ts";

const FUNCTIONS = ["Dispatch", "Fit", "Reconcile", "Api", "Widget"];
const TOKEN = "{{resolve:secretsmanager:mimir-token}}";

const EVERY_SETTING = {
  FOREWARM_CLUSTER: "prod",
  FOREWARM_CLUSTER_ENDPOINT: "https://cluster.example.com",
  FOREWARM_CLUSTER_CA: "Q0E=",
  FOREWARM_NAMESPACES: "media,search",
  FOREWARM_SELECTOR: "team in (media)",
  FOREWARM_POOLS: "a100=16,l4=8",
  FOREWARM_RESERVED: "a100=8",
  FOREWARM_METRIC_DELAY: "3m",
  FOREWARM_PROMETHEUS: JSON.stringify({
    mimir: { url: "https://mimir.example.com", bearerToken: TOKEN },
    thanos: { url: "https://thanos.example.com", bearerTokenSecret: "metrics/thanos" },
    amp: { url: "https://amp.example.com/workspaces/ws-1", sigv4: "eu-west-1" },
  }),
  FOREWARM_ACCESS_ENTRIES: "false",
  FOREWARM_QUEUES: "arn:aws:sqs:us-east-1:111122223333:jobs-*",
  FOREWARM_SUBNETS: "subnet-0a1b2c3d,subnet-1a1b2c3d",
  FOREWARM_SECURITY_GROUPS: "sg-0a1b2c3d",
  FOREWARM_ALARM_EMAIL: "pager@example.com",
  FOREWARM_PERMISSIONS_BOUNDARY: "arn:aws:iam::111122223333:policy/boundary",
  FOREWARM_KMS_KEY: "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab",
  FOREWARM_TAGS: "team=ml, cost center=a=1",
};

let plain: PackagedStack;
let full: PackagedStack;

beforeAll(async () => {
  plain = await packageStack();
  full = await packageStack("other", EVERY_SETTING);
}, 300_000);
afterAll(() => Promise.all([plain?.remove(), full?.remove()]));

const propertiesOf = (stack: PackagedStack, type: string) =>
  resourcesOf(stack, type).map(({ Properties }) => Properties);

describe.each([
  ["no settings", () => plain],
  ["every setting", () => full],
])("the template, with %s,", (_, stack) => {
  test("passes AWS's validator", () => {
    // osls writes a DependsOn that is not needed, and an ARN by name. The operator's own ARNs name an account.
    const harmless = ["W3005", "W9002", "W9013"];
    const { diagnostics } = new CompositeEngine().validateTemplate(new TemplateFile(stack().templateFile));
    expect(diagnostics.filter(({ severity, ruleId }) => severity !== "INFO" && !harmless.includes(ruleId))).toEqual([]);
  });

  test("gives each function its own role, with no wildcard action", () => {
    const roles = propertiesOf(stack(), "AWS::Lambda::Function").map(({ Role }) => Role["Fn::GetAtt"][0]);
    expect(roles).toEqual(FUNCTIONS.map((name) => `${name}Role`));
    const statements = FUNCTIONS.flatMap((name) => statementsOf(stack(), name));
    expect(statements.flatMap(({ Action }) => Action).filter((action) => action.includes("*"))).toEqual([]);
    const anywhere = statements.filter(({ Resource }) => Resource === "*").flatMap(({ Action }) => Action);
    expect(anywhere.filter((action) => !/^(cloudwatch|ec2):/.test(action))).toEqual([]);
  });
});

test("the zip holds one bundle a function, and the SDK clients in each are its own", async () => {
  const folder = join(plain.code, "dist/functions");
  expect(await readdir(plain.code)).toEqual(["dist"]);
  expect(await readdir(folder)).toEqual(FUNCTIONS.map((name) => `${name.toLowerCase()}.mjs`).sort());
  const marks = ["DynamoDB_20120810", "AmazonSQS", "GraniteService", "k8s-aws-v1"];
  const marksIn = async (name: string) => {
    const code = await readFile(join(folder, `${name}.mjs`), "utf8");
    return marks.filter((mark) => code.includes(mark));
  };
  expect(await marksIn("widget")).toEqual(["DynamoDB_20120810"]);
  expect(await marksIn("dispatch")).toEqual(["DynamoDB_20120810", "AmazonSQS", "k8s-aws-v1"]);
  expect(await marksIn("reconcile")).toEqual(marks);
});

test("every route of the API is deployed, behind IAM and a throttle", () => {
  const routes = propertiesOf(plain, "AWS::ApiGatewayV2::Route").map(
    (route) => `${route.AuthorizationType} ${route.RouteKey}`,
  );
  expect(routes).toEqual(ROUTES.map(({ method, path }) => `AWS_IAM ${method} ${path}`));
  expect(propertiesOf(plain, "AWS::ApiGatewayV2::Stage")).toMatchObject([
    { DefaultRouteSettings: { ThrottlingRateLimit: THROTTLE.rate, ThrottlingBurstLimit: THROTTLE.burst } },
  ]);
});

test("a tick runs every minute, ends within it, and is never retried", () => {
  const { ReconcileLambdaFunction, ReconcileLambdaEvConf, ReconcileEventsRuleSchedule1 } = plain.template.Resources;
  expect(ReconcileEventsRuleSchedule1.Properties.ScheduleExpression).toBe("rate(1 minute)");
  expect(ReconcileLambdaFunction.Properties.Timeout).toBeLessThan(60);
  expect(ReconcileLambdaEvConf.Properties).toMatchObject({ MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 });
});

test("fits are retried one by one, and stay hidden for as long as they can run", () => {
  const { FitQueue, FitLambdaFunction } = plain.template.Resources;
  expect(propertiesOf(plain, "AWS::Lambda::EventSourceMapping")).toMatchObject([
    { FunctionResponseTypes: ["ReportBatchItemFailures"] },
  ]);
  expect(FitQueue.Properties.VisibilityTimeout).toBeGreaterThanOrEqual(6 * FitLambdaFunction.Properties.Timeout);
});

test("data is encrypted and can be recovered, and logs expire", () => {
  expect(plain.template.Resources.Table.Properties).toMatchObject({
    SSESpecification: { SSEEnabled: true },
    PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
  });
  expect(propertiesOf(plain, "AWS::SQS::Queue").map((queue) => queue.SqsManagedSseEnabled)).toEqual([true, true]);
  expect(propertiesOf(plain, "AWS::Logs::LogGroup").map((group) => group.RetentionInDays)).toEqual(Array(6).fill(30));
});

test("each setting reaches only the functions that read it", () => {
  const { DispatchLambdaFunction, ReconcileLambdaFunction, ApiLambdaFunction } = full.template.Resources;
  const { FOREWARM_POOLS, FOREWARM_SELECTOR } = EVERY_SETTING;
  const [before, after] = EVERY_SETTING.FOREWARM_PROMETHEUS.split(TOKEN);
  const FOREWARM_PROMETHEUS = { "Fn::Join": ["", [before, TOKEN, after]] };
  const VpcConfig = { SubnetIds: ["subnet-0a1b2c3d", "subnet-1a1b2c3d"], SecurityGroupIds: ["sg-0a1b2c3d"] };
  expect(ReconcileLambdaFunction.Properties).toMatchObject({
    VpcConfig,
    Environment: { Variables: { FOREWARM_PROMETHEUS, FOREWARM_POOLS, FOREWARM_SELECTOR } },
  });
  expect(DispatchLambdaFunction.Properties).toMatchObject({
    VpcConfig,
    Environment: { Variables: { FOREWARM_SELECTOR } },
  });
  expect(JSON.stringify([DispatchLambdaFunction, ApiLambdaFunction])).not.toContain(TOKEN);
  expect(ApiLambdaFunction.Properties.VpcConfig).toBeUndefined();
  expect(propertiesOf(full, "AWS::SNS::Subscription")).toMatchObject([{ Endpoint: "pager@example.com" }]);
  expect([plain, full].map((stack) => resourcesOf(stack, "AWS::EKS::AccessEntry").length)).toEqual([3, 0]);
});

test("the roles follow the settings", () => {
  const resourceOf = (action: string) =>
    statementsOf(full, "Reconcile").find(({ Action }) => Action.includes(action))?.Resource;
  expect(resourceOf("eks:DescribeCluster")).toBeUndefined();
  expect(resourceOf("sqs:GetQueueAttributes")).toEqual([EVERY_SETTING.FOREWARM_QUEUES]);
  expect(resourceOf("aps:QueryMetrics")["Fn::Sub"]).toMatch(/:aps:eu-west-1:.*:workspace\/ws-1$/);
  expect(resourceOf("ec2:CreateNetworkInterface")).toBe("*");
});

test("the key, the boundary and the tags reach every resource that takes them, and only when they are set", () => {
  const { FOREWARM_KMS_KEY: key, FOREWARM_PERMISSIONS_BOUNDARY: PermissionsBoundary } = EVERY_SETTING;
  const Tags = [
    { Key: "team", Value: "ml" },
    { Key: "cost center", Value: "a=1" },
  ];
  const expected = {
    "AWS::IAM::Role": { PermissionsBoundary },
    "AWS::DynamoDB::Table": { SSESpecification: { SSEType: "KMS", KMSMasterKeyId: key } },
    "AWS::SQS::Queue": { KmsMasterKeyId: key, SqsManagedSseEnabled: false },
    "AWS::SNS::Topic": { KmsMasterKeyId: key },
    "AWS::Logs::LogGroup": { KmsKeyId: key },
    "AWS::Lambda::Function": { KmsKeyArn: key },
  };
  for (const [type, properties] of Object.entries(expected))
    expect(propertiesOf(full, type)).toMatchObject(resourcesOf(plain, type).map(() => ({ ...properties, Tags })));
  expect(JSON.stringify(plain.template)).not.toMatch(/kms|PermissionsBoundary|"Tags"|secretsmanager/i);
});

test("only the functions that query Prometheus may read its secret, and each role may use the key", () => {
  const allowed = (action: string) =>
    FUNCTIONS.filter((name) => statementsOf(full, name).some(({ Action }) => Action.includes(action)));
  expect(allowed("secretsmanager:GetSecretValue")).toEqual(["Fit", "Reconcile"]);
  expect(JSON.stringify(statementsOf(full, "Fit"))).toContain(":secret:metrics/thanos-??????");
  expect(allowed("kms:Decrypt")).toEqual(FUNCTIONS);
  expect(allowed("kms:GenerateDataKey")).toEqual(["Dispatch", "Fit", "Reconcile"]);
});

test.each(["Fit", "Reconcile", "Api"])("%s may put a batch of events only if every source is its own", (name) => {
  expect(statementsOf(plain, name).find(({ Action }) => Action.includes("events:PutEvents"))?.Condition).toEqual({
    "ForAllValues:StringEquals": { "events:source": "forewarm" },
    Null: { "events:source": "false" },
  });
});

test("two stacks in one account share no name", () => {
  const namesIn = ({ template }: PackagedStack) => [
    ...Object.values<typeof template>(template.Resources)
      .flatMap(({ Properties = {} }) => Object.entries(Properties))
      .filter(
        ([key, value]) =>
          /^(Function|LogGroup|Table|Queue|Role|Alarm|Dashboard|Topic|ManagedPolicy)?Name$/.test(key) &&
          typeof value === "string",
      )
      .map(([, name]) => name),
    ...Object.values<typeof template>(template.Outputs).flatMap(({ Export }) => Export?.Name ?? []),
  ];
  expect(namesIn(plain)).toContain("forewarm-main-reconcile");
  expect(namesIn(plain).filter((name) => namesIn(full).includes(name))).toEqual([]);
});
