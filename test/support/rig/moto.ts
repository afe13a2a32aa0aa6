import { CloudWatchClient, PutMetricDataCommand } from "@aws-sdk/client-cloudwatch";
import { CreateTableCommand, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { EventBridgeClient, PutRuleCommand, PutTargetsCommand } from "@aws-sdk/client-eventbridge";
import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand, SQSClient } from "@aws-sdk/client-sqs";
import { clientOptions } from "../../../src/platform/io/aws/client.ts";
import { startOnFreePort } from "./server.ts";

export const REGION = "us-east-1";
export const ACCOUNT = "123456789012";
const POINTS_PER_CALL = 1000;

/** On a busy machine, moto takes longer over a service's first call than the adapters would wait. */
export const PATIENT_CLIENT = clientOptions(60);

/** The variables that point an AWS SDK at `endpoint`, and at nothing else. */
export function awsEnvironment(endpoint: string) {
  return {
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_REGION: REGION,
    AWS_ENDPOINT_URL: endpoint,
    AWS_CONFIG_FILE: "/dev/null",
    AWS_SHARED_CREDENTIALS_FILE: "/dev/null",
    // moto cannot read a compressed PutMetricData.
    AWS_DISABLE_REQUEST_COMPRESSION: "true",
  };
}

/** moto, a mock of AWS. Give `env` to a child process, or to `vi.stubEnv` before an adapter is made. */
export async function startMoto() {
  const { port, stop } = await startOnFreePort("moto_server", (port) => ({
    args: ["-H", "127.0.0.1", "-p", String(port)],
    env: { MOTO_PORT: String(port) },
    ready: (log) => log.includes("Running on"),
  }));
  const endpoint = `http://127.0.0.1:${port}`;
  const options = {
    endpoint,
    region: REGION,
    credentials: { accessKeyId: "testing", secretAccessKey: "testing" },
    disableRequestCompression: true,
  };
  const cloudWatch = new CloudWatchClient(options);
  const dynamoDb = new DynamoDBClient(options);
  const eventBridge = new EventBridgeClient(options);
  const sqs = new SQSClient(options);

  async function createQueue(name: string, attributes: Record<string, string> = {}) {
    const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: name, Attributes: attributes }));
    return { url: QueueUrl as string, arn: `arn:aws:sqs:${REGION}:${ACCOUNT}:${name}` };
  }

  return {
    endpoint,
    env: awsEnvironment(endpoint),
    cloudWatch,
    dynamoDb,
    eventBridge,
    sqs,
    stop,
    createQueue,

    /** With the keys of the stack's table. */
    async createTable(name: string) {
      await dynamoDb.send(
        new CreateTableCommand({
          TableName: name,
          BillingMode: "PAY_PER_REQUEST",
          AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
          KeySchema: [
            { AttributeName: "pk", KeyType: "HASH" },
            { AttributeName: "sk", KeyType: "RANGE" },
          ],
        }),
      );
      return name;
    },

    /** A queue that gets every event on the default bus that matches the pattern. */
    async createEventQueue(name: string, pattern: object = { source: ["forewarm"] }) {
      const queue = await createQueue(name);
      await eventBridge.send(new PutRuleCommand({ Name: name, EventPattern: JSON.stringify(pattern) }));
      await eventBridge.send(new PutTargetsCommand({ Rule: name, Targets: [{ Id: name, Arn: queue.arn }] }));
      return queue;
    },

    /** Receives and deletes every visible message, and gives their bodies as parsed JSON. */
    async drain(QueueUrl: string) {
      const bodies = [];
      for (;;) {
        const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
        if (Messages.length === 0) return bodies;
        for (const { Body, ReceiptHandle } of Messages) {
          bodies.push(JSON.parse(Body as string));
          await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
        }
      }
    },

    /** Points are [seconds since the epoch, value]. Keep them few: a read costs moto points times buckets. */
    async putHistory(queueName: string, points: [number, number][], MetricName = "NumberOfMessagesSent") {
      const Dimensions = [{ Name: "QueueName", Value: queueName }];
      const data = points.map(([at, Value]) => ({ MetricName, Dimensions, Timestamp: new Date(at * 1000), Value }));
      while (data.length > 0)
        await cloudWatch.send(
          new PutMetricDataCommand({ Namespace: "AWS/SQS", MetricData: data.splice(0, POINTS_PER_CALL) }),
        );
    },
  };
}

export type Moto = Awaited<ReturnType<typeof startMoto>>;
