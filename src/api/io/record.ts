import * as z from "zod";
import { reply, time } from "../../api-client/schemas.ts";
import type { Ports } from "../../controller/ports.ts";
import { requireStatus } from "../../overrides/outlook.ts";
import { invalid } from "../../platform/refusal.ts";
import { openSettings } from "../../savings/config-snapshots.ts";
import { type Column, RECORD_SPAN, SETUP_MODES } from "../../savings/record.ts";
import { readRecord } from "../../savings/record-store.ts";
import { DAY, MINUTE } from "../../series/time.ts";
import { type Call, targetOf, timeIn } from "./request.ts";

/** As many digits as the record keeps. A month of them stays far below Lambda's 6 MB. */
const DIGITS = 3;

const column = (description: string): z.ZodType<Float64Array, (number | null)[]> =>
  z.codec(z.array(z.number().nullable()).describe(description), z.custom<Float64Array>(), {
    decode: (values) => Float64Array.from(values, (value) => value ?? Number.NaN),
    encode: (values) =>
      Array.from(values, (value) =>
        Number.isNaN(value) ? null : Number.isInteger(value) ? value : Number(value.toPrecision(DIGITS)),
      ),
  });

const columns = {
  demand: column("Arrivals a second"),
  p50: column("The most arrivals a second that were expected within one lead time: the median"),
  p90: column("The same: the 90th percentile"),
  leadTime: column("Seconds"),
  floor: column("In observe mode, the floor that would have been set"),
  replicas: column("Pods, Ready or not"),
  ready: column("Ready pods"),
  backlog: column("Requests waiting"),
} satisfies Record<Column, z.ZodType>;

const settings = z.codec(
  z.record(z.string(), z.unknown()).describe("What forewarm savings simulates with. Its fields may change"),
  z.custom<ReturnType<typeof openSettings>>(),
  { decode: openSettings, encode: (value) => ({ ...value }) },
);

export const recordReply = reply.extend({
  start: time.describe("Each list has one value a minute from here, and null where nothing was recorded"),
  step: z.literal(MINUTE).describe("Seconds"),
  ...columns,
  setups: z
    .array(z.object({ from: time, mode: z.enum(SETUP_MODES), price: z.number().optional(), settings }))
    .describe("Each holds until the next"),
});

export async function record(
  { table }: Pick<Ports, "table">,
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
