import { UsageError } from "../../cli/io/errors.ts";
import { readOperatorConfig } from "../../controller/io/environment.ts";
import { MemoryFitQueue } from "../../controller/memory-fit-queue.ts";
import type { TickConfig } from "../../controller/ports.ts";
import { startDeadlines } from "../../controller/tick/deadline.ts";
import { type Facts, gather, type Obstacle } from "../../controller/tick/gather.ts";
import { MemoryDemand } from "../../demand/memory-demand.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { MemoryTable } from "../../platform/memory-table.ts";
import { VirtualClock } from "../../platform/virtual-clock.ts";
import { type Fault, InvalidTarget, PREFIX } from "../../target/annotations.ts";
import type { ReadConfigMap } from "../../target/environment.ts";
import { GRANT_EVERYTHING } from "../../target/grants.ts";
import type { Inventory, KubernetesObject } from "../../target/inventory.ts";
import { MemoryCluster } from "../../target/memory-cluster.ts";
import { errorMessage } from "../../text/failure.ts";
import { findScaledWorkload } from "../diagnose.ts";
import { atAnnotation, type Finding, type Problem, toFindings } from "../finding.ts";
import { isPlaceholder } from "../subject.ts";

/** An error with one of these codes already says why the service would refuse the object. */
const SAYS_WHY = /^(invalid-(spec|annotation|trigger)|min-above-max|zero-maximum|set-aside)$/;

/**
 * Without the operator's FOREWARM_POOLS, any pool is taken to exist, and without FOREWARM_GRANTS any source to be
 * granted. `actuator: metric` is taken to be available, as it is with the chart.
 */
function configFor({ metadata }: KubernetesObject): TickConfig {
  try {
    const { pools, grants = GRANT_EVERYTHING, ...config } = readOperatorConfig();
    const own = metadata.annotations[`${PREFIX}pool`]?.trim() ?? "";
    return { ...config, pools: pools.size > 0 ? pools : new Map([[own, 0]]), grants, publishesFloors: true };
  } catch (error) {
    throw new UsageError(errorMessage(error));
  }
}

function describeObstacle({ reason, message }: Obstacle, { annotation, lacks }: Fault): Problem {
  const name = PREFIX + (annotation ?? "mode");
  const at = atAnnotation(name);
  if (reason !== "set-aside") {
    const fix = "Let the doctor read it.";
    return { code: "not-checked", message: `${message}, so its demand was not checked.`, fix, at };
  }
  if (lacks === "demand") return { code: "no-demand", message: `${message}.`, fix: `Name the queue in ${name}.`, at };
  const fix = `Correct ${annotation ? name : "it"}.`;
  return { code: "set-aside", message: `${message}. Until that is corrected, forewarm does not pre-warm it.`, fix, at };
}

/**
 * Runs the first step of the service's own tick on a copy of an opted-in object, to learn whether the service would
 * find it invalid. `known` is what the doctor has found so far.
 */
export async function dryRun(
  object: KubernetesObject,
  inventory: Inventory,
  known: readonly Finding[],
  readConfigMap: ReadConfigMap,
): Promise<{ findings: Finding[]; facts?: Facts }> {
  const clock = new VirtualClock(systemClock.now());
  const cluster = new MemoryCluster();
  cluster.configMap = (_namespace, name): ReturnType<ReadConfigMap> => readConfigMap(name);
  const workload = findScaledWorkload(object, inventory);
  if (workload) cluster.putWorkload(workload);
  const ports = {
    cluster,
    clock,
    demand: new MemoryDemand(),
    table: new MemoryTable(clock),
    fits: new MemoryFitQueue(),
  };
  const { found, error } = await gather(ports, configFor(object), startDeadlines(clock), object);
  if ("target" in found) return { findings: [], facts: found };

  const fault = error instanceof InvalidTarget ? error.fault : {};
  // The workload may be in a file that was not given, or be one that KServe has yet to make.
  const isExplained = known.some(({ code }) => code === "missing-workload");
  const isMadeLater = !inventory.listed && object.kind.endsWith("InferenceService");
  const lacksWorkload = (isExplained || isMadeLater) && fault.lacks === "workload";
  const isPending =
    !inventory.listed && (isPlaceholder(found.message) || known.some(({ code }) => code === "not-checked"));
  const isSaid = known.some(({ code, severity }) => severity === "error" && SAYS_WHY.test(code));
  const problems = lacksWorkload || isPending || isSaid ? [] : [describeObstacle(found, fault)];
  return { findings: toFindings(problems, object) };
}
