import middy from "@middy/core";
import type { SQSBatchItemFailure, SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { fit } from "../src/controller/fit/fit.ts";
import { readFitRequest } from "../src/controller/io/aws/fit-queue.ts";
import { config, ports } from "./wiring/forecasting.ts";
import { lambdaContext, log } from "./wiring/logger.ts";

async function runFit({ messageId, body }: SQSRecord): Promise<SQSBatchItemFailure[]> {
  try {
    await fit(ports, config, readFitRequest(body));
    return [];
  } catch (error) {
    log.error("A fit failed", { request: body, error });
    return [{ itemIdentifier: messageId }];
  }
}

/** SQS delivers again only the messages named in the reply, and in the end moves them to the dead-letter queue. */
export const handler = middy(async ({ Records }: SQSEvent): Promise<SQSBatchResponse> => {
  return { batchItemFailures: (await Promise.all(Records.map(runFit))).flat() };
}).use(lambdaContext);
