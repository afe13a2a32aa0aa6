import { Logger } from "@aws-lambda-powertools/logger";
import { injectLambdaContext } from "@aws-lambda-powertools/logger/middleware";
import type { Log } from "../../src/platform/ports.ts";

const logger = new Logger({ serviceName: "forewarm" });

export const log: Log = {
  info: (message, fields = {}) => logger.info(message, fields),
  warn: (message, fields = {}) => logger.warn(message, fields),
  error: (message, fields = {}) => logger.error(message, fields),
};

/** Middleware that adds the request's id to every line. */
export const lambdaContext = injectLambdaContext(logger);
