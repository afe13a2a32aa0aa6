import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sqsFitQueue } from "../../src/controller/io/aws/fit-queue.ts";
import { awsPublisher } from "../../src/controller/io/aws/publisher.ts";
import { clientOptions } from "../../src/platform/io/aws/client.ts";
import { dynamoTable } from "../../src/platform/io/aws/table.ts";
import { type Received, startLoopback } from "../support/loopback.ts";
import { awsEnvironment } from "../support/rig/moto.ts";

type Input = ReturnType<typeof JSON.parse>;

/** Stands in for AWS until the test ends. Gives the input of each call so far. */
async function fakeAws(answer: (input: Input, call: number, received: Received) => unknown) {
  const inputs: Input[] = [];
  const server = await startLoopback((received) =>
    answer(JSON.parse(received.body), inputs.push(JSON.parse(received.body)), received),
  );
  onTestFinished(server.stop);
  for (const [name, value] of Object.entries(awsEnvironment(server.url))) vi.stubEnv(name, value);
  return inputs;
}

function refusal({ response }: Received, type: string, fields: object = {}) {
  response.statusCode = 400;
  return { __type: type, message: "No", ...fields };
}

const item = (sort: string) => ({ partition: "p", sort, body: sort });
const many = <T>(length: number, make: (name: string) => T) => Array.from({ length }, (_, index) => make(`${index}`));
const statuses = async (calls: Promise<unknown>[]) => (await Promise.allSettled(calls)).map(({ status }) => status);

describe("the table", () => {
  test("reads consistently in batches of 100, and asks again only for the keys left unprocessed", async () => {
    const inputs = await fakeAws(({ RequestItems: { table } }, call) => {
      const left = call === 1 ? table.Keys.slice(0, 3) : [];
      const rows = table.Keys.slice(left.length).map((key: Input) => ({ ...key, body: key.sk }));
      return { Responses: { table: rows.reverse() }, UnprocessedKeys: { table: { Keys: left } } };
    });
    const table = dynamoTable("table");
    const items = many(200, item);
    expect(await Promise.all(items.map((each) => table.get(each)))).toEqual(items);
    const sent = inputs.map(({ RequestItems }) => RequestItems.table);
    expect(sent.slice(0, 2).map(({ Keys }) => Keys.length)).toEqual([100, 100]);
    expect(sent.flatMap(({ Keys }) => Keys)).toHaveLength(203);
    expect(sent.every(({ ConsistentRead }) => ConsistentRead)).toBe(true);
  });

  test("writes in batches of 25, and gives up only on the item that is never processed", async () => {
    const inputs = await fakeAws(({ RequestItems }) => ({
      UnprocessedItems: { table: RequestItems.table.filter((write: Input) => write.PutRequest.Item.sk.S === "0") },
    }));
    const table = dynamoTable("table");
    const [first, ...rest] = many(50, item).map((each) => table.put(each));
    await expect(first).rejects.toThrow("DynamoDB: Unprocessed: the table is throttled");
    await Promise.all(rest);
    expect(inputs.map(({ RequestItems }) => RequestItems.table.length)).toEqual([25, 25, 1, 1, 1, 1, 1]);
  });

  test("outlasts a throttle that refuses whole batches for longer than the SDK retries", async () => {
    const { maxAttempts } = clientOptions();
    const inputs = await fakeAws((_, call, received) =>
      call <= maxAttempts ? refusal(received, "ProvisionedThroughputExceededException") : {},
    );
    await dynamoTable("table").put(item("a"));
    expect(inputs).toHaveLength(maxAttempts + 1);
  });

  test.each([
    ["its own", "a", true],
    ["another's", "other", false],
  ])("after a lost reply, knows %s conditional write", async (_, stored, won) => {
    await fakeAws((_, call, received) => {
      if (call > 1) return refusal(received, "ConditionalCheckFailedException", { Item: { body: { S: stored } } });
      received.response.destroy();
      return undefined;
    });
    expect(await dynamoTable("table").putIf(item("a"), undefined)).toBe(won);
  });

  test.each([
    ["never answers", () => {}],
    ["stalls halfway through a reply", ({ response }: Received) => void response.write("{")],
  ])("gives up on a server that %s", async (_, stall) => {
    const inputs = await fakeAws((_input, _call, received) => stall(received));
    await expect(dynamoTable("table", clientOptions(0.3)).get(item("a"))).rejects.toThrow(/^DynamoDB: /);
    expect(inputs.length).toBeLessThanOrEqual(3);
  });
});

test("the fit queue sends again what SQS failed, but not what it refused", async () => {
  const inputs = await fakeAws((_, call) => ({
    Successful: [],
    Failed:
      call > 1
        ? []
        : [
            { Id: "0", SenderFault: false, Code: "InternalError" },
            { Id: "1", SenderFault: true, Code: "Bad" },
          ],
  }));
  const fits = sqsFitQueue(`${process.env.AWS_ENDPOINT_URL}/123456789012/fits`);
  expect(await statuses(["a/a", "a/b", "a/c"].map((id) => fits.request(id)))).toEqual([
    "fulfilled",
    "rejected",
    "fulfilled",
  ]);
  expect(inputs.at(-1).Entries).toEqual([{ Id: "0", MessageBody: '{"version":1,"target":"a/a"}' }]);
});

describe("the publisher", () => {
  const metric = (value: number) => ({ name: "Ticks" as const, value, at: 1_800_000_000 });
  const values = (input: Input) => input.MetricData.map(({ Value }: Input) => Value);

  test("sends again the events that failed inside a 200, and no others", async () => {
    const inputs = await fakeAws(({ Entries }, call) => ({
      Entries: Entries.map((_: Input, index: number) =>
        call < 3 && index === Entries.length - 1 ? { ErrorCode: "InternalFailure" } : {},
      ),
    }));
    const events = many(3, (target) => ({ type: "TargetSetAside" as const, detail: { target, at: "", message: "" } }));
    await awsPublisher("stack").events(events);
    const targets = inputs.map(({ Entries }) => Entries.map(({ Detail }: Input) => JSON.parse(Detail).target));
    expect(targets).toEqual([["0", "1", "2"], ["2"], ["2"]]);
  });

  test("sends a thousand metrics a call, and leaves out values that are not finite", async () => {
    const inputs = await fakeAws(() => ({}));
    await awsPublisher("stack").metrics([Number.NaN, Number.POSITIVE_INFINITY, ...many(1500, Number)].map(metric));
    expect(inputs.map((input) => values(input).length).sort((a, b) => a - b)).toEqual([500, 1000]);
  });

  test("publishes the rest of a batch that CloudWatch refuses over one value, and then rejects", async () => {
    const accepted: number[] = [];
    await fakeAws((input, _, received) => {
      if (values(input).includes(1e300)) return refusal(received, "InvalidParameterValueException");
      accepted.push(...values(input));
      return {};
    });
    await expect(awsPublisher("stack").metrics([1, 2, 1e300, 3].map(metric))).rejects.toThrow(/^CloudWatch: Invalid/);
    expect(accepted.sort()).toEqual([1, 2, 3]);
  });
});
