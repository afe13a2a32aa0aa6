import type * as z from "zod";
import { requireStatus } from "../../overrides/outlook.ts";
import type { Table } from "../../platform/ports.ts";
import { invalid } from "../../platform/refusal.ts";
import type { recordReply } from "../../savings/record-reply.ts";
import { readRecord } from "../../savings/record-store.ts";
import { DAY, MINUTE } from "../../series/time.ts";
import { RECORD_SPAN } from "../../status/status.ts";
import { type Call, targetOf, timeIn } from "./request.ts";

export async function record(
  { table }: { table: Table },
  call: Call,
): Promise<Omit<z.output<typeof recordReply>, "now">> {
  const id = targetOf(call);
  const to = Math.min(call.now, timeIn(call, "to") ?? call.now);
  const from = timeIn(call, "from") ?? to - DAY;
  if (from >= to) throw invalid("from", "must be in the past, and before to");
  if (to - from > RECORD_SPAN) throw invalid("from", `must be at most ${RECORD_SPAN / DAY} days before to`);
  const found = await readRecord(table, id, { from, to });
  // The record of a target that has left is still worth reading.
  if (found.setups.length === 0) await requireStatus(table, id);
  return { ...found, step: MINUTE };
}
