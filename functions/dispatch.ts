import middy from "@middy/core";
import { dispatch } from "../src/controller/fit/dispatch.ts";
import { sqsFitQueue } from "../src/controller/io/aws/fit-queue.ts";
import { dynamoTable } from "../src/platform/io/aws/table.ts";
import { systemClock } from "../src/platform/io/system-clock.ts";
import { cluster } from "./wiring/cluster.ts";
import { lambdaContext, log } from "./wiring/logger.ts";
import { stack } from "./wiring/stack.ts";

const fits = sqsFitQueue(stack.fitQueue);
const table = dynamoTable(stack.table);

export const handler = middy(async (): Promise<void> => {
  const targets = await dispatch({ cluster, fits, table, clock: systemClock, log });
  log.info("Fits were requested", { targets: targets.length });
}).use(lambdaContext);
