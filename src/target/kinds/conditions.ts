import * as z from "zod";
import type { TargetObject } from "./kind.ts";

const statusSchema = z.object({
  conditions: z.array(z.object({ type: z.string(), status: z.string(), message: z.string().optional() })),
});

const readConditions = ({ status }: TargetObject): z.infer<typeof statusSchema>["conditions"] =>
  statusSchema.safeParse(status).data?.conditions ?? [];

/** A `Kind`'s `complaint`: the message of the first of these conditions that is False. */
export function complaintBy(
  controller: string,
  types: readonly string[],
): (object: TargetObject) => string | undefined {
  return (object) => {
    const failed = readConditions(object).find(({ type, status }) => types.includes(type) && status === "False");
    if (!failed) return undefined;
    const message = failed.message?.slice(0, 500) || `the ${object.kind ?? "ScaledObject"} is not ${failed.type}`;
    return `${controller} says: ${message}`;
  };
}

/** True too of an object that has no such condition yet. */
export function isReady(object: TargetObject): boolean {
  return readConditions(object).every(({ type, status }) => type !== "Ready" || status === "True");
}
