// The service reads with its own credentials, so it holds each target to what the target's owner could read anyway.

import { findDemandSource, joinQueues, resolveQueue } from "../demand/find-source.ts";
import { InvalidTarget, PREFIX } from "../target/annotations.ts";
import type { Cluster } from "../target/cluster.ts";
import { askForGrant, covers, type Grants, listGrants, nameMetricGrant, nameQueueGrant } from "../target/grants.ts";
import { isReady, type TargetObject } from "../target/kinds/kind.ts";
import { findKind } from "../target/kinds/registry.ts";
import {
  type CloudWatchMetric,
  type DemandSource,
  isInferred,
  type PresetSource,
  type QuerySource,
} from "../target/metrics/source.ts";
import { REGION, type SqsQueue } from "../target/metrics/sqs-queue.ts";
import { parseQuery } from "../target/promql/parse.ts";
import { findUnconfinable } from "../target/promql/rewrite.ts";
import { selectorsIn } from "../target/promql/shape.ts";
import { hasDemand, type Target } from "../target/target.ts";
import type { Workload } from "../target/workload.ts";
import type { Ports } from "./ports.ts";

/** A trigger with any other `awsEndpoint` may be answered by a server of the tenant's own. */
const TRUSTED_ENDPOINT =
  /^(https:\/\/(vpce-[\w-]+\.)?(sqs|monitoring)(-fips)?\.[a-z]+(-[a-z]+){1,2}-\d+\.((vpce\.)?amazonaws\.com(\.cn)?|api\.aws)|https?:\/\/(localhost|127\.0\.0\.1)(:\d+)?)?\/?$/;

export interface Tenant {
  object: TargetObject;
  target: Target;
  workload: Workload | undefined;
  grants: Grants | undefined;
}

export interface Confined {
  source: DemandSource;
  /** Why the source may not be read for now. The target stays valid, and is decided without its demand. */
  withheld?: string | undefined;
}

type Metadata = Readonly<Record<string, string>>;
type Place = Pick<SqsQueue, "region" | "account">;

const isTrusted = ({ awsEndpoint = "" }: Metadata): boolean => TRUSTED_ENDPOINT.test(awsEndpoint);

/** Whether `asked` matches the trigger's region and account. One that it omits is taken from the trigger. */
const isAt = (asked: Place, own: Place): boolean =>
  (asked.region ?? own.region) === own.region && (asked.account ?? own.account) === own.account;

function confineSeries(source: QuerySource | PresetSource, namespace: string, granted: string[]): DemandSource {
  if (covers(granted, "prometheus:*")) return source;
  const refuse = (why: string, needed: string): never => {
    const subject = isInferred(source) ? "Its trigger" : `${PREFIX}demand`;
    throw new InvalidTarget(`${subject} ${why}. ${askForGrant(namespace, `prometheus:${needed}`)}`, {
      annotation: "demand",
    });
  };
  const namespaces = [namespace, ...granted.flatMap((grant) => /^prometheus:(.+)/.exec(grant)?.[1] ?? [])];
  let named = source.kind === "prometheus" ? [] : [source.labels.namespace];
  if (source.kind === "prometheus") {
    const { expr, error } = parseQuery(source.query);
    const why = error ?? findUnconfinable(source.query);
    if (!expr || why) return refuse(`cannot be confined to its namespace, because the query ${why}`, "*");
    const matchers = selectorsIn(expr).flatMap((selector) => selector.matchers);
    named = matchers
      .filter(({ label, operator }) => label === "namespace" && operator === "=")
      .map(({ value }) => value);
  }
  const other = named.find((each) => each !== undefined && !namespaces.includes(each));
  if (other !== undefined) refuse(`reads series from outside the namespace ${namespace}`, other || "*");
  return { ...source, namespaces };
}

function readTriggerMetric(metadata: Metadata): CloudWatchMetric {
  const { awsRegion = "", awsAccountId, namespace = "", metricName = "" } = metadata;
  const [names = [], values = []] = [metadata.dimensionName, metadata.dimensionValue].map((list) =>
    list ? list.split(";").map((each) => each.trim()) : [],
  );
  const dimensions = Object.fromEntries(names.map((name, index) => [name, values[index] ?? ""]));
  const region = REGION.test(awsRegion) ? awsRegion : undefined;
  return { region, account: awsAccountId || undefined, namespace, name: metricName, dimensions };
}

/** A working trigger proves that its owner may read its source. Gives the reason when the triggers may not be working. */
function findDoubt({ object, target: { pause } }: Tenant): string | undefined {
  if (pause.raising && pause.raising === pause.lowering) return "the object is paused";
  return isReady(object) ? undefined : "KEDA does not report the object as Ready";
}

/** The source as the service may read it for this tenant. Throws `InvalidTarget`, naming the grant that it lacks. */
export async function confine(
  cluster: Pick<Cluster, "configMap">,
  tenant: Tenant,
  source: DemandSource,
): Promise<Confined> {
  const { object, target, workload, grants } = tenant;
  const { namespace } = target;
  const granted = listGrants(grants, namespace);
  if ("server" in source) return { source: confineSeries(source, namespace, granted) };

  let withheld: string | undefined;
  function admit<T>(asked: T, needed: string, own: T | undefined): T {
    if (covers(granted, needed)) return asked;
    const remedy = askForGrant(namespace, needed);
    if (!own)
      throw new InvalidTarget(
        `None of its own triggers reads ${needed} from AWS, so it is no source for ${PREFIX}demand. ${remedy}`,
        { annotation: "demand" },
      );
    const doubt = findDoubt(tenant);
    withheld ??= doubt && `${needed} is read only while its own trigger works, and ${doubt}. ${remedy}`;
    return own;
  }

  // A trigger whose queue cannot be looked up proves nothing.
  const resolving = target.sqsTriggers.filter(isTrusted).map((each) => resolveQueue(cluster, target, each, workload));
  const ownQueues = (await Promise.allSettled(resolving)).flatMap((each) => ("value" in each ? [each.value] : []));
  const findQueue = (asked: SqsQueue): SqsQueue | undefined =>
    ownQueues.find((own) => own.name === asked.name && isAt(asked, own));
  if (source.kind === "sqs") {
    const queues = source.queues.map((queue) => admit(queue, nameQueueGrant(queue), findQueue(queue)));
    return { source: joinQueues(queues), withheld };
  }

  const asked = source.metric;
  const identify = ({ namespace, name, dimensions }: CloudWatchMetric): string =>
    JSON.stringify([namespace, name, Object.entries(dimensions).sort()]);
  const queue = asked.namespace === "AWS/SQS" && findQueue({ ...asked, name: asked.dimensions.QueueName ?? "" });
  const own = findKind(object)
    .triggers(object)
    .filter(({ type, metadata }) => type === "aws-cloudwatch" && !metadata.expression && isTrusted(metadata))
    .map(({ metadata }) => readTriggerMetric(metadata))
    .find((metric) => identify(metric) === identify(asked) && isAt(asked, metric));
  const ofQueue = queue ? { ...asked, region: queue.region, account: queue.account } : undefined;
  const metric = admit(asked, nameMetricGrant(asked), own ?? ofQueue);
  return { source: { ...source, metric }, withheld };
}

/** A target's source as the service may read it, if it has one. An inferred source never makes the target invalid. */
export async function findConfinedSource(
  { cluster, demand }: Pick<Ports, "cluster" | "demand">,
  tenant: Tenant,
): Promise<Confined | undefined> {
  if (!hasDemand(tenant.target)) return undefined;
  const source = await findDemandSource(cluster, tenant.target, tenant.workload);
  if (!isInferred(source)) return confine(cluster, tenant, source);
  if (demand.lacksServer?.(source)) return undefined;
  return confine(cluster, tenant, source).catch((error: Error) => ({ source, withheld: error.message }));
}
