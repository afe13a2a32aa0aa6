import { SendMessageBatchCommand, SQSClient } from "@aws-sdk/client-sqs";
import * as z from "zod";
import { batched, Unprocessed } from "../../../platform/io/aws/batch.ts";
import { clientOptions } from "../../../platform/io/aws/client.ts";
import type { TargetId } from "../../../target/target-id.ts";
import type { FitQueue } from "../../ports.ts";

/** SQS's own limit. */
const MESSAGES_PER_BATCH = 10;

const messageSchema = z.object({ version: z.literal(1), target: z.string() });
type Message = z.infer<typeof messageSchema>;

/** The target that a message asks to have fitted. Throws when the body is not such a message. */
export function readFitRequest(body: string): TargetId {
  return messageSchema.parse(JSON.parse(body)).target;
}

export function sqsFitQueue(QueueUrl: string, options = clientOptions()): FitQueue {
  const client = new SQSClient(options);
  const send = batched<Message, undefined>("SQS", MESSAGES_PER_BATCH, async (messages) => {
    const Entries = messages.map((message, index) => ({ Id: String(index), MessageBody: JSON.stringify(message) }));
    const { Failed = [] } = await client.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
    return Entries.map(({ Id }) => {
      const failure = Failed.find((each) => each.Id === Id);
      return failure && new (failure.SenderFault ? Error : Unprocessed)(`${failure.Code}: ${failure.Message}`);
    });
  });
  return { request: (target) => send({ version: 1, target }) };
}
