import DataLoader from "dataloader";
import pRetry from "p-retry";
import { failedIn } from "./client.ts";

/** Calls that follow replies from the network arrive some milliseconds apart. */
const WINDOW_MS = 15;

/** About three seconds in all, which outlasts a throttled partition's one-second budget. */
const BACKOFF = { retries: 5, minTimeout: 60, randomize: true };

/** How DynamoDB, CloudWatch and SQS refuse a whole batch over one entry. */
const BAD_ENTRY = /^(Validation|InvalidParameterValue|InvalidMessageContents|BatchRequestTooLong)/;

/** An entry that failed inside a reply that succeeded, and is worth sending again. */
export class Unprocessed extends Error {
  override name = "Unprocessed";
}

/** A batch in which every entry is throttled is refused whole, and the SDK's own retries are over within the second. */
const WORTH_RETRYING = /^(Unprocessed|ProvisionedThroughputExceeded|Throttling|RequestLimitExceeded)/;

/** One outcome for each entry, in order. */
type Send<Entry, Result> = (entries: readonly Entry[]) => Promise<(Result | Error)[]>;

/** Halves a refused batch until the entry at fault stands alone. */
async function sendApart<Entry, Result>(
  send: Send<Entry, Result>,
  entries: readonly Entry[],
): Promise<(Result | Error)[]> {
  return send(entries).catch(async (error: Error) => {
    if (entries.length === 1 || !BAD_ENTRY.test(error.name)) return entries.map(() => error);
    const middle = Math.ceil(entries.length / 2);
    const halves = await Promise.all(
      [entries.slice(0, middle), entries.slice(middle)].map((half) => sendApart(send, half)),
    );
    return halves.flat() as (Result | Error)[];
  });
}

/** Turns a batch call into a call for one entry. Entries given at about the same time travel together. */
export function batched<Entry extends object, Result>(
  dependency: string,
  maxBatchSize: number,
  send: Send<Entry, Result>,
): (entry: Entry) => Promise<Result> {
  const loader = new DataLoader<Entry, Result>((entries) => sendApart(send, entries), {
    cache: false,
    maxBatchSize,
    batchScheduleFn: (dispatch) => setTimeout(dispatch, WINDOW_MS),
  });
  return (entry) =>
    pRetry(() => loader.load(entry), { ...BACKOFF, shouldRetry: ({ error }) => WORTH_RETRYING.test(error.name) }).catch(
      failedIn(dependency),
    );
}
