import type { Command } from "commander";
import { findWorkload } from "../../demand/find-source.ts";
import type { Cluster } from "../../target/cluster.ts";
import { buildInventory, listObjects } from "../../target/inventory.ts";
import { readManifests } from "../../target/io/manifests.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { describeRefusal, type Kind } from "../../target/kinds/kind.ts";
import { findKind, identifyTarget, KINDS, locate, REGISTRY } from "../../target/kinds/registry.ts";
import { weighsTokens } from "../../target/metrics/source.ts";
import type { Pod } from "../../target/pod.ts";
import { readTarget, withoutCopies } from "../../target/read-target.ts";
import type { Target } from "../../target/target.ts";
import { splitId } from "../../target/target-id.ts";
import { type Workload, workloadSchema } from "../../target/workload.ts";
import { InvalidInput, inputName } from "../../text/input.ts";
import { connectCluster } from "./cluster-flags.ts";
import { blaming, UsageError, warn } from "./errors.ts";
import { loadHistory } from "./history-input.ts";

export interface LoadedTarget extends Target {
  kind: Kind;
  /** Why the service would refuse to move its floor, if it would. */
  refusal: string | undefined;
  /** For a kind that runs pods by itself. */
  ownWorkload: Workload | undefined;
}

export function readTargetWithWorkload(object: TargetObject, workloads: readonly Workload[]): LoadedTarget {
  const { caveat, ownWorkload, refusal, workload: readReference } = findKind(object);
  if (caveat) warn(`${identifyTarget(object)}: ${caveat}.`);
  const neighbours = workloads.filter(({ metadata }) => metadata.namespace === object.metadata.namespace);
  const workload = findWorkload(readReference(object), neighbours);
  const own = ownWorkload?.(object);
  const refused = refusal?.(object, workload);
  return {
    ...readTarget(object, own ?? workload),
    kind: findKind(object),
    ownWorkload: own,
    refusal: refused && describeRefusal(refused),
  };
}

export async function fromManifest(file: string, id: string | undefined): Promise<LoadedTarget> {
  const manifests = await readManifests(file);
  const workloads = manifests.flatMap((manifest) => workloadSchema.safeParse(manifest).data ?? []);
  const inventory = buildInventory(manifests);
  const byKind = KINDS.map(({ name }) => withoutCopies(listObjects(inventory, name)));
  const objects = byKind.flat();
  if (objects.length === 0) throw new InvalidInput(`holds no ${KINDS.map(({ name }) => name).join(" or ")}`);
  // A ScaledObject goes before an HPA that is in the same file.
  const [object, ...others] = id
    ? objects.filter((each) => identifyTarget(each) === id)
    : (byKind.find(({ length }) => length > 0) ?? []);
  if (object && others.length === 0) return readTargetWithWorkload(object, workloads);
  const ids = objects.map((each) => JSON.stringify(identifyTarget(each)));
  throw new InvalidInput(`pick one target with --target: ${ids.join(", ")}`);
}

async function fromCluster(command: Command, id: string): Promise<LoadedTarget> {
  const { cluster } = await connectCluster(command);
  const object = await cluster.object(id);
  if (!object) {
    const forms = REGISTRY.flatMap(({ tag }) => (tag ? [`${tag}_NAME`] : [])).join(", ");
    throw new InvalidInput(
      `the cluster has no such ${locate(id)?.kind.name ?? "kind"}. Other kinds are named ${forms}`,
    );
  }
  const workloads = await cluster.workloads(object.metadata.namespace).catch((error: Error) => {
    warn(`taking its pods to start together, as the workload cannot be read: ${error.message}`);
    return [];
  });
  return readTargetWithWorkload(object, workloads);
}

/** The target that `--manifest` and `--target` name, if either is given. */
export async function loadTarget(command: Command): Promise<LoadedTarget | undefined> {
  const { manifest, target: id } = command.opts<{ manifest?: string; target?: string }>();
  if (id !== undefined && !splitId(id)) throw new UsageError("--target must be NAMESPACE/NAME, such as media/render");
  if (manifest !== undefined) return blaming(inputName(manifest), () => fromManifest(manifest, id));
  return id === undefined ? undefined : blaming(id, () => fromCluster(command, id));
}

/** The pods that a target has now. */
export async function listPods(cluster: Cluster, target: LoadedTarget): Promise<Pod[]> {
  const workload = target.ownWorkload ?? findWorkload(target.workload, await cluster.workloads(target.namespace));
  return workload ? cluster.pods(workload) : [];
}

/** A history file, read as the target's annotations say wherever no flag does. */
export function loadTargetHistory(
  target: Target | undefined,
  file: string,
  command: Command,
): ReturnType<typeof loadHistory> {
  const { timezone = target?.annotations.timezone, weigh } = command.opts<{ timezone?: string; weigh?: string }>();
  command.setOptionValue("timezone", timezone);
  command.setOptionValue("weigh", weigh ?? (weighsTokens(target?.demand) ? "tokens" : undefined));
  return loadHistory(file, command);
}
