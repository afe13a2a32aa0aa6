import * as z from "zod";
import { InvalidTarget } from "../annotations.ts";
import type { TargetObject } from "./kind.ts";

export const count = z.int().nonnegative();

/** Enough to start on, and short enough for a status. */
const QUOTED_ISSUES = 10;

/** Throws `InvalidTarget`, naming the field. */
export function parseSpec<T>(schema: z.ZodType<T>, object: TargetObject): T {
  const { data, error, success } = schema.safeParse(object.spec);
  if (success) return data;
  throw new InvalidTarget(
    error.issues
      .slice(0, QUOTED_ISSUES)
      .map(({ path, message }) => `${["spec", ...path].join(".")}: ${message}`)
      .join("; "),
  );
}
