import * as z from "zod";
import type { Pod } from "../../target/pod.ts";

/** The names are stored with every tick. On more nodes than this, savings simulate them. */
const MAX_NODES = 200;

/** How many pods are on each node, and how many wait for one. */
export const placementSchema = z.object({ pods: z.array(z.tuple([z.string(), z.number()])), waiting: z.number() });

/** Undefined where the nodes are not known. */
export function countPodsByNode(pods: readonly Pod[]): z.infer<typeof placementSchema> | undefined {
  const counts = new Map<string, number>();
  let waiting = 0;
  for (const { node, scheduledAt } of pods.filter(({ terminating }) => !terminating)) {
    if (node) counts.set(node, (counts.get(node) ?? 0) + 1);
    else if (scheduledAt === undefined) waiting++;
    else return undefined;
  }
  return counts.size <= MAX_NODES ? { pods: [...counts], waiting } : undefined;
}
