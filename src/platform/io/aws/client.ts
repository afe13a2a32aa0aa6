import type { DynamoDBClientConfig } from "@aws-sdk/client-dynamodb";
import type { Seconds } from "../../../series/time.ts";

/** Every attempt of a call that hangs must end well inside one tick. */
const ATTEMPT_TIMEOUT: Seconds = 4;
const MAX_ATTEMPTS = 3;
/** Above the number of targets worked on at once, so that calls that hang leave sockets for the others. */
const MAX_SOCKETS = 128;

type ClientOptions = Pick<DynamoDBClientConfig, "maxAttempts" | "requestHandler">;

/** For every AWS client. Region, credentials and endpoint come from the environment, as the SDK finds them. */
export function clientOptions(timeout: Seconds = ATTEMPT_TIMEOUT): ClientOptions {
  return {
    maxAttempts: MAX_ATTEMPTS,
    requestHandler: {
      requestTimeout: timeout * 1000,
      // Without this, the SDK only logs a warning and goes on waiting.
      throwOnRequestTimeout: true,
      // The request's timeout ends with the headers. This one catches a body that stalls.
      socketTimeout: timeout * 1000,
      httpsAgent: { maxSockets: MAX_SOCKETS },
    },
  };
}

/** For `.catch`: the SDK's errors do not say which service failed. */
export function failedIn(dependency: string): (error: Error) => never {
  return (error) => {
    throw new Error(`${dependency}: ${error.name}: ${error.message}`, { cause: error });
  };
}
