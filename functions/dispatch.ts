import middy from "@middy/core";
import { dispatch } from "../src/controller/fit/dispatch.ts";
import { sqsFitQueue } from "../src/controller/io/aws/fit-queue.ts";
import { cluster } from "./wiring/cluster.ts";
import { lambdaContext, log } from "./wiring/logger.ts";
import { stack } from "./wiring/stack.ts";

const fits = sqsFitQueue(stack.fitQueue);

export const handler = middy(async (): Promise<void> => {
  const targets = await dispatch({ cluster, fits });
  log.info("Fits were requested", { targets: targets.length });
}).use(lambdaContext);
