import * as z from "zod";
import { readEnvironment, required } from "../../src/controller/io/environment.ts";
import { parseQueue } from "../../src/target/metrics/sqs-queue.ts";

/** What every function is told of its stack. Lambda itself sets the region. */
export const stack = readEnvironment(
  z
    .object({ FOREWARM_STACK: required, FOREWARM_TABLE: required, FOREWARM_FIT_QUEUE: required, AWS_REGION: required })
    .transform((given) => ({
      name: given.FOREWARM_STACK,
      table: given.FOREWARM_TABLE,
      fitQueue: given.FOREWARM_FIT_QUEUE,
      region: given.AWS_REGION,
      // None of Lambda's documented variables names the account, but the stack's own queue does.
      account: parseQueue(given.FOREWARM_FIT_QUEUE)?.account,
    })),
);
