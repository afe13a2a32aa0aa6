import type { Command } from "commander";
import PQueue from "p-queue";
import { measureStarts, startQuantile } from "../../calibrate/live/pod-start.ts";
import { connectCluster } from "../../cli/io/cluster-flags.ts";
import { connectDemand } from "../../cli/io/live-demand.ts";
import type { Facts } from "../../controller/tick/gather.ts";
import { explainShortRetention, visibleRange } from "../../demand/arrivals.ts";
import type { Demand } from "../../demand/demand.ts";
import { PROMETHEUS_VARIABLE } from "../../demand/io/prometheus/servers.ts";
import { hasStatus, type KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { readAnnotation } from "../../target/annotations.ts";
import type { Cluster } from "../../target/cluster.ts";
import { BY_NAME, buildInventory, type Inventory, type KubernetesObject, lookUp } from "../../target/inventory.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { findKind } from "../../target/kinds/registry.ts";
import { isOptedIn } from "../../target/read-target.ts";
import { errorMessage } from "../../text/failure.ts";
import { missingPermissions, permissionsFor } from "../access.ts";
import { diagnose, findScaledWorkload } from "../diagnose.ts";
import { type Examination, type Finding, type Problem, toFindings } from "../finding.ts";
import { EXAMINED_HISTORY, expiredFloor, missingOperator, shortHistory, slowestPhase } from "../observed.ts";
import { dryRun } from "./dry-run.ts";
import { type InspectedKind, type Listing, LOCAL_KINDS, listKind, reviewAccess, SHARED_KINDS } from "./inspection.ts";

/** Quick for a large cluster, and gentle on its API server. */
const AT_ONCE = 10;

/** Most clusters lack some of the other kinds, so only these are reported if they cannot be listed. */
const NEEDED_KINDS: readonly InspectedKind[] = ["Deployment", "StatefulSet", "ResourceQuota", "LimitRange"];

interface Live {
  api: KubernetesApi;
  cluster: Cluster;
  /** Undefined under --no-history. */
  demand: Demand | undefined;
  shared: Listing[];
  queue: PQueue;
}

export async function examineCluster(command: Command): Promise<Examination> {
  const unread = new Set<string>();
  const { cluster, api } = await connectCluster(command, ({ plural }) => unread.add(plural));
  const demand = command.opts<{ history: boolean }>().history ? connectDemand(api) : undefined;
  let objects: TargetObject[];
  try {
    objects = await cluster.objects(({ plural }) => unread.add(plural));
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    const message = "These credentials may not list scaledobjects, so nothing was checked.";
    const fix =
      "Bind the role in infra/rbac.yaml to this identity, or name the namespaces it may read with --namespace.";
    return { checked: [], findings: toFindings([{ code: "missing-permission", message, fix }]) };
  }

  const shared = await Promise.all(SHARED_KINDS.map((kind) => listKind(api, kind)));
  const live = { api, cluster, demand, shared, queue: new PQueue({ concurrency: AT_ONCE }) };
  const namespaces = new Set(objects.map(({ metadata }) => metadata.namespace));
  const parts = await Promise.all(Array.from(namespaces, (namespace) => examineNamespace(live, namespace, objects)));
  const unlisted = unread.size > 0 ? [notChecked(`${[...unread].sort().join(", ")} cannot be listed`)] : [];
  const checked = parts.flatMap((part) => part.checked);
  const deployments = await listKind(api, "Deployment", undefined, { labelSelector: "app=keda-operator" });
  const leases = await listKind(api, "Lease", undefined, { fieldSelector: "metadata.name=operator.keda.sh" });
  const operator = missingOperator(checked, deployments.objects, leases.objects, systemClock.now());
  return { checked, findings: [...toFindings([...unlisted, ...operator]), ...parts.flatMap((part) => part.findings)] };
}

async function examineNamespace(live: Live, namespace: string, all: readonly TargetObject[]): Promise<Examination> {
  const { api, queue } = live;
  const objects = all.filter(({ metadata }) => metadata.namespace === namespace);
  const local = await queue.addAll(LOCAL_KINDS.map((kind) => () => listKind(api, kind, namespace)));
  const listings = [...local, ...live.shared].filter((listing) => listing.objects);
  const own = objects.map((object) => ({ ...object, apiVersion: findKind(object).apiVersion }));
  const inventory = buildInventory(
    [...own, ...listings.flatMap((listing) => listing.objects ?? [])],
    listings.map(({ kind }) => kind),
  );
  const checked = own.flatMap(
    (object) =>
      lookUp(inventory, BY_NAME, { kind: findKind(object).name, key: object.metadata.name }).find(
        ({ part }) => part === object.part,
      ) ?? [],
  );

  const configMaps = new Set<string>();
  const findings = await queue.addAll(
    checked.map((object) => () => examineObject(live, object, inventory, configMaps)),
  );
  const unlisted = NEEDED_KINDS.filter((kind) => !inventory.listed?.includes(kind)).map((kind) => `${kind}s`);
  const problems = unlisted.length > 0 ? [notChecked(`${unlisted.join(", ")} in ${namespace} cannot be listed`)] : [];
  const optedIn = checked.filter(isOptedIn);
  if (optedIn.length > 0) {
    const isActive = optedIn.some((object) => readAnnotation(object, "mode") === "active");
    const workloads = optedIn.map((object) => findScaledWorkload(object, inventory)?.kind);
    const needed = permissionsFor(optedIn.map(findKind), [...configMaps], workloads);
    problems.push(...missingPermissions(await queue.add(() => reviewAccess(api, namespace, needed)), isActive));
  }
  return { checked, findings: [...toFindings(problems), ...findings.flat()] };
}

/** Adds to `configMaps` those that the service would read for it. */
async function examineObject(
  live: Live,
  object: KubernetesObject,
  inventory: Inventory,
  configMaps: Set<string>,
): Promise<Finding[]> {
  const problems: Problem[] = [];
  const workload = findScaledWorkload(object, inventory);
  const pods = await (workload &&
    live.cluster.pods(workload).catch((error) => {
      problems.push(notChecked(`Its pods cannot be listed (${errorMessage(error)})`));
    }));
  const starts = measureStarts(pods ?? []);
  const findings = diagnose(object, inventory, startQuantile(starts, 0.5));
  problems.push(...slowestPhase(starts), ...expiredFloor(object, systemClock.now()));
  if (isOptedIn(object)) {
    const tried = await dryRun(object, inventory, findings, (name) => {
      configMaps.add(name);
      return live.cluster.configMap(object.metadata.namespace, name);
    });
    findings.push(...tried.findings);
    if (live.demand && tried.facts) problems.push(...(await checkHistory(live.demand, tried.facts)));
  }
  return [...findings, ...toFindings(problems, object)];
}

async function checkHistory(demand: Demand, { seen: { source }, settings }: Facts): Promise<Problem[]> {
  if (!source) return [];
  try {
    const range = visibleRange(EXAMINED_HISTORY, settings.metricDelay, systemClock.now());
    const history = await demand.arrivals(source, range);
    return shortHistory(history, explainShortRetention(source, history));
  } catch (error) {
    const fix = `Run the doctor with cloudwatch:GetMetricData and the service's ${PROMETHEUS_VARIABLE}, or --no-history.`;
    return [{ ...notChecked(`Its history cannot be read (${errorMessage(error)})`, fix), severity: "warning" }];
  }
}

function notChecked(cause: string, fix = "Run the doctor with credentials that may list them."): Problem {
  return { code: "not-checked", message: `${cause}, so what depends on that was not checked.`, fix };
}
