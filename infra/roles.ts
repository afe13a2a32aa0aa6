import { EVENT_SOURCE } from "../src/controller/report/events.ts";
import { METRIC_NAMESPACE } from "../src/controller/report/metrics.ts";
import type { Settings } from "./settings.ts";

/** The functions that talk to the cluster, by the start of their logical ids. */
export const CLUSTER_FUNCTIONS = ["Dispatch", "Fit", "Reconcile"];
export const FUNCTIONS = [...CLUSTER_FUNCTIONS, "Api", "Widget"];

const allow = (Action: string[], Resource: unknown, Condition?: object): object => ({
  Effect: "Allow",
  Action,
  Resource,
  ...(Condition && { Condition }),
});

export const arnOf = (logicalId: string): object => ({ "Fn::GetAtt": [logicalId, "Arn"] });

function arn(service: string, resource: string, region = `\${AWS::Region}`, account = `\${AWS::AccountId}`): object {
  return { "Fn::Sub": `arn:\${AWS::Partition}:${service}:${region}:${account}:${resource}` };
}

const table = (...actions: string[]): object =>
  allow(
    actions.map((action) => `dynamodb:${action}`),
    arnOf("Table"),
  );

const requestFits = allow(["sqs:SendMessage"], arnOf("FitQueue"));
const takeFits = allow(["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"], arnOf("FitQueue"));
// A batch has a list of sources, so the key takes a set operator. That alone would also pass a request with none.
const putEvents = allow(["events:PutEvents"], arn("events", "event-bus/default"), {
  "ForAllValues:StringEquals": { "events:source": EVENT_SOURCE },
  Null: { "events:source": "false" },
});
// Metrics have no ARN that a policy could name.
const getMetrics = allow(["cloudwatch:GetMetricData"], "*");
const putMetrics = allow(["cloudwatch:PutMetricData"], "*", {
  StringEquals: { "cloudwatch:namespace": METRIC_NAMESPACE },
});

/** Lambda needs these to join a VPC. The second statement keeps them from the function's own code. */
function joinVpc(): object[] {
  const Action = [
    "ec2:CreateNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:DeleteNetworkInterface",
    "ec2:AssignPrivateIpAddresses",
    "ec2:UnassignPrivateIpAddresses",
  ];
  const fromCode = { ArnLike: { "lambda:SourceFunctionArn": arn("lambda", "function:*") } };
  return [allow(Action, "*"), { Effect: "Deny", Action, Resource: "*", Condition: fromCode }];
}

function reachCluster({ FOREWARM_CLUSTER, FOREWARM_CLUSTER_ENDPOINT, FOREWARM_SUBNETS }: Settings): object[] {
  return [
    ...(FOREWARM_CLUSTER_ENDPOINT ? [] : [allow(["eks:DescribeCluster"], arn("eks", `cluster/${FOREWARM_CLUSTER}`))]),
    ...(FOREWARM_SUBNETS ? joinVpc() : []),
  ];
}

function queryWorkspaces({ prometheus }: Settings): object[] {
  return Object.entries(prometheus).flatMap(([name, { sigv4, url = "" }]) => {
    if (!sigv4) return [];
    const workspace = /\/workspaces\/([\w-]+)/.exec(url)?.[1];
    if (!workspace) throw new Error(`The url of the Prometheus server ${name} must end in /workspaces/ID`);
    return [allow(["aps:QueryMetrics"], arn("aps", `workspace/${workspace}`, sigv4))];
  });
}

function readSecrets({ prometheus }: Settings): object[] {
  const ids = Object.values(prometheus).flatMap(({ bearerTokenSecret, headerSecrets = {} }) =>
    Object.values(headerSecrets).concat(bearerTokenSecret ?? []),
  );
  // Secrets Manager ends each ARN with six characters of its own.
  const arns = [...new Set(ids)].map((id) =>
    id.startsWith("arn:") ? id : arn("secretsmanager", `secret:${id}-??????`),
  );
  return arns.length > 0 ? [allow(["secretsmanager:GetSecretValue"], arns)] : [];
}

/** A queue's depth, never its messages. Another account's queue must also allow this in its own policy. */
function readDepths({ FOREWARM_QUEUES: queues }: Settings): object[] {
  return queues?.length === 0 ? [] : [allow(["sqs:GetQueueAttributes"], queues ?? arn("sqs", "*", "*", "*"))];
}

/** Only through the services that hold its data: the function's own code cannot use the key. */
function useKey({ FOREWARM_KMS_KEY: key }: Settings, ...services: string[]): object[] {
  const actions = ["kms:Decrypt", ...(services.includes("sqs") ? ["kms:GenerateDataKey"] : [])];
  const through = services.map((service) => ({ "Fn::Sub": `${service}.\${AWS::Region}.amazonaws.com` }));
  return key ? [allow(actions, key, { StringEquals: { "kms:ViaService": through } })] : [];
}

function role(name: string, statements: object[]): object {
  const writeLogs = allow(["logs:CreateLogStream", "logs:PutLogEvents"], arnOf(`${name}LogGroup`));
  const trust = { Effect: "Allow", Principal: { Service: "lambda.amazonaws.com" }, Action: "sts:AssumeRole" };
  return {
    Type: "AWS::IAM::Role",
    Properties: {
      AssumeRolePolicyDocument: { Version: "2012-10-17", Statement: [trust] },
      Policies: [
        { PolicyName: "forewarm", PolicyDocument: { Version: "2012-10-17", Statement: [writeLogs, ...statements] } },
      ],
    },
  };
}

/** A role for each function, with the calls that it makes and no others. */
export function roles(settings: Settings): Record<string, object> {
  const forecast = [
    ...reachCluster(settings),
    getMetrics,
    ...queryWorkspaces(settings),
    putMetrics,
    ...readSecrets(settings),
    ...useKey(settings, "dynamodb", "sqs", "secretsmanager"),
  ];
  const openTable = useKey(settings, "dynamodb");
  return {
    DispatchRole: role("Dispatch", [
      ...reachCluster(settings),
      requestFits,
      table("Query"),
      ...useKey(settings, "dynamodb", "sqs"),
    ]),
    FitRole: role("Fit", [...forecast, takeFits, putEvents, table("BatchGetItem", "BatchWriteItem", "Query")]),
    ReconcileRole: role("Reconcile", [
      ...forecast,
      ...readDepths(settings),
      requestFits,
      putEvents,
      table("BatchGetItem", "BatchWriteItem", "PutItem", "Query"),
    ]),
    ApiRole: role("Api", [putEvents, table("BatchGetItem", "PutItem", "Query"), ...openTable]),
    WidgetRole: role("Widget", [table("BatchGetItem", "Query"), ...openTable]),
  };
}
