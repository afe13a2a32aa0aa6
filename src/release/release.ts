import PQueue from "p-queue";
import { type CostChange, removeCosts } from "../capacity/deletion-costs.ts";
import { findWorkload } from "../demand/find-source.ts";
import { once } from "../platform/once.ts";
import type { Clock } from "../platform/ports.ts";
import { PREFIX, readAnnotation } from "../target/annotations.ts";
import type { Cluster } from "../target/cluster.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { findKind, identifyTarget } from "../target/kinds/registry.ts";
import { liveMinimum, readMinimum } from "../target/minimum.ts";
import { applyPatch, hasExpired, releasePatch } from "../target/patch.ts";
import { usesMetric } from "../target/read-target.ts";
import { readableState } from "../target/state.ts";
import { errorMessage } from "../text/failure.ts";

const CONCURRENCY = 20;
/** KEDA's status writes are the usual cause of a conflict, and they seldom come in a row. */
export const PATCH_ATTEMPTS = 4;

/** A null stands for an absent minimum. When a kind could not be listed, `target` is that kind. */
export type Released = { target: string } & (
  | { from: number | null; to: number | null }
  | { error: string }
  | { published: true }
  | { costsRemoved: number }
);

export interface ReleaseOptions {
  /** Only floors that the service has stopped renewing. */
  expiredOnly?: boolean | undefined;
  /** Only this deployment's floors. It has stopped, so those that it published have ended with it. */
  writer?: string | undefined;
  /** Say what would be done, and patch nothing. */
  dryRun?: boolean | undefined;
}

type ReleasePorts = { cluster: Cluster; clock: Clock; listWorkloads: Cluster["workloads"] };

function isPublished(object: TargetObject): boolean {
  return usesMetric(object) && readAnnotation(object, "mode") === "active";
}

function isHeldByAnother(object: TargetObject, writer: string | undefined): boolean {
  const holder = readableState(object)?.writer;
  return Boolean(writer && holder && holder !== writer);
}

async function releaseOne(
  { cluster, clock }: ReleasePorts,
  listed: TargetObject,
  { expiredOnly, writer, dryRun }: ReleaseOptions,
): Promise<Released | undefined> {
  const target = identifyTarget(listed);
  let object: TargetObject | undefined = listed;
  for (let attempt = 0; object && attempt < PATCH_ATTEMPTS; attempt++) {
    const { live, state } = readMinimum(object);
    if (expiredOnly && !hasExpired(state, clock.now())) return undefined;
    if (isHeldByAnother(object, writer)) return undefined;
    const withdraws = !expiredOnly && !writer && isPublished(object);
    const patch = releasePatch(object, withdraws);
    if (!patch) return undefined;
    const result = dryRun ? "patched" : await cluster.patch(target, patch);
    if (result === "patched" && withdraws && !patch.spec) return { target, published: true };
    if (result === "patched") return { target, from: live, to: liveMinimum(applyPatch(object, patch)) };
    object = await cluster.object(target);
  }
  return object && { target, error: `It changed ${PATCH_ATTEMPTS} times while it was being released. Try again` };
}

/**
 * Removes the deletion costs that `scale-in` put on the pods. The pods record who set a cost, so it is found even after
 * the annotation was removed. An expiry leaves the costs, since they keep no GPU running.
 */
async function releasePods(
  { cluster, listWorkloads }: ReleasePorts,
  object: TargetObject,
  { expiredOnly, writer, dryRun }: ReleaseOptions,
): Promise<Released | undefined> {
  const { namespace, annotations = {} } = object.metadata;
  const { placement } = cluster;
  if (!placement || expiredOnly || isHeldByAnother(object, writer)) return undefined;
  const listCosts = async (): Promise<CostChange[]> => {
    const workload = findWorkload(findKind(object).workload(object), await listWorkloads(namespace));
    return workload?.kind === "Deployment" ? removeCosts(await placement.podsOf(workload)) : [];
  };
  // Restoring a base needs no right to read pods, so only an object that has `scale-in` fails for the lack of it.
  const unreadable = (error: unknown): CostChange[] | Promise<never> =>
    `${PREFIX}scale-in` in annotations ? Promise.reject(error) : [];
  const target = identifyTarget(object);
  let costsRemoved = 0;
  for (let attempt = 0; attempt < PATCH_ATTEMPTS; attempt++) {
    const changes = await listCosts().catch(unreadable);
    const all = costsRemoved + changes.length;
    for (const { pod } of changes) if (dryRun || (await placement.setDeletionCost(pod, null))) costsRemoved++;
    if (costsRemoved === all) return all > 0 ? { target, costsRemoved } : undefined;
  }
  return { target, error: "Its pods kept changing while their deletion costs were being removed. Try again" };
}

/** Restores every base, from what the objects themselves record. One object's failure stops no other. */
export async function release(
  { cluster, clock }: Omit<ReleasePorts, "listWorkloads">,
  options: ReleaseOptions = {},
): Promise<Released[]> {
  const ports = { cluster, clock, listWorkloads: once((namespace: string) => cluster.workloads(namespace)) };
  const unlisted: Released[] = [];
  const objects = await cluster.objects(({ plural }, error) =>
    unlisted.push({ target: plural, error: errorMessage(error) }),
  );
  const tasks = [releaseOne, releasePods].flatMap((step) =>
    objects.map(
      (object) => () =>
        step(ports, object, options).catch((error) => ({ target: identifyTarget(object), error: errorMessage(error) })),
    ),
  );
  const results = await new PQueue({ concurrency: CONCURRENCY }).addAll<Released | undefined>(tasks);
  return [...results.filter((result) => result !== undefined), ...unlisted];
}
