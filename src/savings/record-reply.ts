import * as z from "zod";
import { reply, time } from "../api-client/schemas.ts";
import { MINUTE } from "../series/time.ts";
import { configSnapshotSchema } from "./config-snapshots.ts";
import { byColumn, COLUMN_MEANINGS } from "./record.ts";
import { summarySchema } from "./summary.ts";
import { tallySchema } from "./tally.ts";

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

export const recordReply = reply.extend({
  start: time.describe("Each list has one value a minute from here, and null where nothing was recorded"),
  step: z.literal(MINUTE).describe("Seconds"),
  ...byColumn((name) => column(COLUMN_MEANINGS[name])),
  setups: z.array(configSnapshotSchema.extend({ from: time })).describe("Each holds until the next"),
});

const targetSavings = z.object({
  target: z.string(),
  savings: z.array(summarySchema).describe("The sums of the totalled UTC days within the period, for each mode"),
});

export const savingsListReply = reply.extend({
  targets: z.array(
    targetSavings.extend({ pool: z.string().optional().describe("Its pool, if that has a reservation") }),
  ),
  next: z.string().optional(),
});

export const savingsReply = reply.extend({
  ...targetSavings.shape,
  totalledTo: time.optional().describe("What came after this is only in the record"),
  days: z.array(tallySchema).describe("A day has one entry for each configuration that was in force in it"),
});
