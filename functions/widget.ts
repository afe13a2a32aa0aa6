import middy from "@middy/core";
import { renderWidget } from "../src/api/widget/widget.tsx";
import { dynamoTable } from "../src/platform/io/aws/table.ts";
import { systemClock } from "../src/platform/io/system-clock.ts";
import { lambdaContext } from "./wiring/logger.ts";
import { stack } from "./wiring/stack.ts";

const ports = { table: dynamoTable(stack.table), clock: systemClock };

export const handler = middy((event: unknown): Promise<string> => renderWidget(ports, event)).use(lambdaContext);
