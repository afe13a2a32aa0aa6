import type { ApiClient } from "../../api-client/io/client.ts";
import { targetPath } from "../../api-client/io/session.ts";
import { type Instant, isoTime, type TimeRange } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import type { TargetRecord } from "../record.ts";
import { recordReply } from "../record-reply.ts";

/** `now` is the server's clock. With no range, the server gives the last day. */
export function fetchRecord(
  client: ApiClient,
  id: TargetId,
  range?: TimeRange,
): Promise<TargetRecord & { now: Instant }> {
  const query = range && { from: isoTime(range.from), to: isoTime(range.to) };
  return client({ method: "GET", path: `${targetPath(id)}/record`, query }, recordReply);
}
