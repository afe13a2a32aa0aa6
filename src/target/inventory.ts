import * as z from "zod";
import { splitParts } from "./kinds/parts.ts";
import { KINDS } from "./kinds/registry.ts";

/** A mapping whose values are read as text, since YAML lets people leave the quotes off. */
export const texts = z
  .record(z.string(), z.coerce.string())
  .nullish()
  .transform((record) => record ?? {});

const metadataSchema = z.object({
  name: z.string().catch(""),
  namespace: z.string().catch("default"),
  /** Only an object that was read from a cluster has one. */
  uid: z.string().optional().catch(undefined),
  labels: texts.catch({}),
  annotations: texts.catch({}),
  ownerReferences: z
    .array(z.object({ kind: z.string(), name: z.string(), controller: z.boolean().optional() }))
    .catch([]),
  managedFields: z
    .array(z.object({ manager: z.string(), operation: z.unknown().optional(), fieldsV1: z.unknown().optional() }))
    .catch([]),
});

/** A Kubernetes object of any kind. It is lenient, so that what is wrong with an object becomes a finding. */
const objectSchema = z.object({
  apiVersion: z.string().catch(""),
  kind: z.string(),
  part: z.string().optional().catch(undefined),
  metadata: metadataSchema.catch(() => metadataSchema.parse({})),
  spec: z.unknown().optional(),
  status: z.unknown().optional(),
});

export type KubernetesObject = z.infer<typeof objectSchema> & {
  /** As it was written, before values were turned into text. */
  source: unknown;
};

/** All that the doctor can see: the objects of some files, or of a cluster. */
export interface Inventory {
  byKind: ReadonlyMap<string, readonly KubernetesObject[]>;
  /** The kinds that were listed from a cluster, of which an object that is not here does not exist. Files have none. */
  listed: readonly string[] | undefined;
  /** Each is built when it is first used, so that no check walks all of a kind for each autoscaler. */
  indexes: Map<Index, Map<string, KubernetesObject[]>>;
}

/** The keys that an object is found under. Its result is cached under the function itself, so it must be a constant. */
export type Index = (object: KubernetesObject) => readonly unknown[];

export const BY_NAME: Index = ({ metadata }) => [metadata.name];

export function buildInventory(sources: readonly unknown[], listed?: readonly string[]): Inventory {
  const byKind = new Map<string, KubernetesObject[]>();
  for (const source of sources) {
    const object = objectSchema.safeParse(source).data;
    if (!object) continue;
    const others = byKind.get(object.kind) ?? [];
    others.push(...splitParts({ ...object, source }));
    byKind.set(object.kind, others);
  }
  for (const { name, defaults } of KINDS) {
    const config = byKind.get("ConfigMap")?.find(({ metadata }) => metadata.name === defaults?.configMap);
    const annotations = config && defaults?.annotations(Object(getField(config.source, "data")));
    for (const { metadata } of byKind.get(name) ?? [])
      metadata.annotations = { ...annotations, ...metadata.annotations };
  }
  return { byKind, listed, indexes: new Map() };
}

const makeKey = (kind: string, key: unknown): string => JSON.stringify([kind, key]);

function buildIndex({ byKind }: Inventory, index: Index): Map<string, KubernetesObject[]> {
  const places = new Map<string, KubernetesObject[]>();
  for (const object of [...byKind.values()].flat()) {
    for (const place of new Set(index(object).map((key) => makeKey(object.kind, key)))) {
      if (!places.get(place)?.push(object)) places.set(place, [object]);
    }
  }
  return places;
}

const within = (objects: readonly KubernetesObject[] = [], namespace?: string): readonly KubernetesObject[] =>
  namespace === undefined ? objects : objects.filter(({ metadata }) => metadata.namespace === namespace);

/** This and the next two search every namespace when none is given. */
export function lookUp(
  inventory: Inventory,
  index: Index,
  { kind, key }: { kind: string; key: string },
  namespace?: string,
): readonly KubernetesObject[] {
  const places = inventory.indexes.get(index) ?? buildIndex(inventory, index);
  inventory.indexes.set(index, places);
  return within(places.get(makeKey(kind, key)), namespace);
}

export function listObjects({ byKind }: Inventory, kind: string, namespace?: string): readonly KubernetesObject[] {
  return within(byKind.get(kind), namespace);
}

export function objectNamed(
  inventory: Inventory,
  { kind, name }: { kind: string; name: string },
  namespace?: string,
): KubernetesObject | undefined {
  return lookUp(inventory, BY_NAME, { kind, key: name }, namespace)[0];
}

/** A field of something that may have any shape. */
export function getField(value: unknown, ...path: readonly (string | number)[]): unknown {
  return path.reduce((parent, step) => (Object.hasOwn(Object(parent), step) ? Object(parent)[step] : undefined), value);
}

/** A blank entry in YAML leaves a hole in its list, which is given as undefined. */
export function getList(value: unknown, ...path: readonly (string | number)[]): readonly unknown[] {
  const list = getField(value, ...path);
  return Array.isArray(list) ? [...list] : [];
}
