import * as z from "zod";
import type { KubernetesApi, Query } from "../../platform/io/kubernetes/api.ts";

/** kubectl's page size. */
const PAGE_SIZE = 500;

export const PODS = { apiVersion: "v1", plural: "pods" };

const pageSchema = z.object({
  metadata: z.object({ continue: z.string().optional() }),
  items: z.array(z.looseObject({})),
});

/** The path of a resource's objects in one namespace or, with none, in the whole cluster. */
export function buildPath({ apiVersion, plural }: typeof PODS, namespace?: string): string {
  const place = namespace === undefined ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
  return `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${place}/${plural}`;
}

/** Every page of a list. `read` is applied page by page, so that only what it keeps stays in memory. */
export async function listAll<T>(
  api: KubernetesApi,
  path: string,
  query: Query,
  read: (item: object) => T,
): Promise<T[]> {
  const items: T[] = [];
  let next: Query | undefined = {};
  while (next) {
    const page = pageSchema.parse(
      await api({ method: "GET", path, query: { ...query, limit: `${PAGE_SIZE}`, ...next } }),
    );
    items.push(...page.items.map(read));
    next = page.metadata.continue ? { continue: page.metadata.continue, resourceVersion: undefined } : undefined;
  }
  return items;
}
