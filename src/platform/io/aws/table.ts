import { ConditionalCheckFailedException, DynamoDBClient } from "@aws-sdk/client-dynamodb";
import {
  BatchGetCommand,
  BatchWriteCommand,
  DynamoDBDocumentClient,
  PutCommand,
  QueryCommand,
} from "@aws-sdk/lib-dynamodb";
import * as z from "zod";
import type { Item, ItemQuery, ItemTable, Key } from "../../ports.ts";
import { batched, Unprocessed } from "./batch.ts";
import { clientOptions, failedIn } from "./client.ts";

/** DynamoDB's own limits. */
const READS_PER_BATCH = 100;
const WRITES_PER_BATCH = 25;

const THROTTLED = "the table is throttled";

type Row = Record<string, unknown>;
type Write = { PutRequest: { Item: Row } } | { DeleteRequest: { Key: Row } };

/** A row that someone has edited by hand still reads, with a body that its store will not open. */
const rowSchema = z.object({
  pk: z.string(),
  sk: z.string(),
  body: z.string().catch(""),
  revision: z.number().optional().catch(undefined),
  expiresAt: z.number().optional().catch(undefined),
});

const toKey = ({ partition, sort }: Key): Row => ({ pk: partition, sk: sort });
const identity = (row: Row | undefined): string => JSON.stringify([row?.pk, row?.sk]);
const written = (write: Write): string =>
  identity("PutRequest" in write ? write.PutRequest.Item : write.DeleteRequest.Key);

function toRow(item: Item): Row {
  return { ...toKey(item), body: item.body, revision: item.revision, expiresAt: item.expiresAt };
}

function toItem(row: Row): Item {
  const { pk, sk, ...rest } = rowSchema.parse(row);
  return { partition: pk, sort: sk, ...rest };
}

/** DynamoDB refuses a batch that names a key twice. The last one wins. */
function distinct<T>(entries: readonly T[], identify: (entry: T) => string): T[] {
  return [...new Map(entries.map((entry) => [identify(entry), entry])).values()];
}

export function dynamoTable(TableName: string, options = clientOptions()): ItemTable {
  const client = DynamoDBDocumentClient.from(new DynamoDBClient(options), {
    marshallOptions: { removeUndefinedValues: true },
  });

  const read = batched("DynamoDB", READS_PER_BATCH, async (keys: readonly Row[]) => {
    const { Responses, UnprocessedKeys } = await client.send(
      new BatchGetCommand({ RequestItems: { [TableName]: { Keys: distinct(keys, identity), ConsistentRead: true } } }),
    );
    const found = new Map(Responses?.[TableName]?.map((row) => [identity(row), toItem(row)]));
    const left = new Set(UnprocessedKeys?.[TableName]?.Keys?.map(identity));
    return keys.map(identity).map((key) => (left.has(key) ? new Unprocessed(THROTTLED) : found.get(key)));
  });

  const write = batched<Write, undefined>("DynamoDB", WRITES_PER_BATCH, async (writes) => {
    const { UnprocessedItems } = await client.send(
      new BatchWriteCommand({ RequestItems: { [TableName]: distinct(writes, written) } }),
    );
    const left = new Set(
      UnprocessedItems?.[TableName]?.map((each) => identity(each.PutRequest?.Item ?? each.DeleteRequest?.Key)),
    );
    return writes.map((each) => (left.has(written(each)) ? new Unprocessed(THROTTLED) : undefined));
  });

  async function putIf(item: Item, revision: number | undefined): Promise<boolean> {
    const condition =
      revision === undefined
        ? { ConditionExpression: "attribute_not_exists(pk)" }
        : { ConditionExpression: "revision = :revision", ExpressionAttributeValues: { ":revision": revision } };
    const put = new PutCommand({
      TableName,
      Item: toRow(item),
      ...condition,
      ReturnValuesOnConditionCheckFailure: "ALL_OLD",
    });
    return client.send(put).then(
      () => true,
      (error: Error) => {
        if (!(error instanceof ConditionalCheckFailedException)) return failedIn("DynamoDB")(error);
        // When a write lands but its reply is lost, the SDK's second attempt loses to the first.
        return (error.$metadata.attempts ?? 1) > 1 && error.Item?.body?.S === item.body;
      },
    );
  }

  async function query({ partition, prefix = "", after, descending, limit }: ItemQuery): Promise<Item[]> {
    // DynamoDB refuses to start outside the prefix. Such a key lies before every match, or past them all.
    const startsInside = after !== undefined && after !== "" && after.startsWith(prefix);
    if (after !== undefined && !startsInside && (descending ? after <= prefix : after > prefix)) return [];
    let start = startsInside ? toKey({ partition, sort: after }) : undefined;
    const items: Item[] = [];
    while (items.length !== limit) {
      const page = new QueryCommand({
        TableName,
        KeyConditionExpression: prefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
        ExpressionAttributeValues: { ":pk": partition, ...(prefix && { ":prefix": prefix }) },
        ConsistentRead: true,
        ScanIndexForward: !descending,
        ExclusiveStartKey: start,
        Limit: limit && limit - items.length,
      });
      const { Items = [], LastEvaluatedKey } = await client.send(page).catch(failedIn("DynamoDB"));
      items.push(...Items.map(toItem));
      start = LastEvaluatedKey;
      if (!start) break;
    }
    return items;
  }

  return {
    get: (key) => read(toKey(key)),
    put: (item) => write({ PutRequest: { Item: toRow(item) } }),
    delete: (key) => write({ DeleteRequest: { Key: toKey(key) } }),
    putIf,
    query,
  };
}
