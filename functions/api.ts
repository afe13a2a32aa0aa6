import { handle } from "@hono/aws-lambda";
import middy from "@middy/core";
import { createApi } from "../src/api/io/handler.ts";
import { awsPublisher } from "../src/controller/io/aws/publisher.ts";
import { dynamoTable } from "../src/platform/io/aws/table.ts";
import { systemClock } from "../src/platform/io/system-clock.ts";
import { lambdaContext, log } from "./wiring/logger.ts";
import { stack } from "./wiring/stack.ts";

const ports = { table: dynamoTable(stack.table), publisher: awsPublisher(stack.name), clock: systemClock, log };

export const handler = middy(handle(createApi(ports))).use(lambdaContext);
