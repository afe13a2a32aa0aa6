import middy from "@middy/core";
import * as z from "zod";
import { sqsFitQueue } from "../src/controller/io/aws/fit-queue.ts";
import { reconcile } from "../src/controller/tick/reconcile.ts";
import { config, ports } from "./wiring/forecasting.ts";
import { lambdaContext, log } from "./wiring/logger.ts";
import { stack } from "./wiring/stack.ts";

const fits = sqsFitQueue(stack.fitQueue);

/** An OverrideChanged event names its target. Any other, such as the schedule's, asks for a whole tick. */
const overrideSchema = z.object({ detail: z.object({ target: z.string() }) });

export const handler = middy(async (event: unknown): Promise<void> => {
  const only = overrideSchema.safeParse(event).data?.detail.target;
  const statuses = await reconcile({ ...ports, fits }, config, { only });
  log.info("The tick ended", { targets: statuses.length, only });
}).use(lambdaContext);
