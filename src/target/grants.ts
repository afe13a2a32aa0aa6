import type { CloudWatchMetric } from "./metrics/source.ts";
import type { SqsQueue } from "./metrics/sqs-queue.ts";

/** What the operator lets each namespace read beside its own, such as `sqs:jobs-*`. `*` stands for every namespace. */
export type Grants = ReadonlyMap<string, readonly string[]>;

export const GRANT_FORM = /^(\*|prometheus:(\*|[a-z0-9-]{1,63})|(sqs|cloudwatch):(\*|[^\s,=*]+\*?))$/;
export const GRANT_EVERYTHING: Grants = new Map([["*", ["*"]]]);

export function listGrants(grants: Grants | undefined, namespace: string): string[] {
  return [namespace, "*"].flatMap((each) => grants?.get(each) ?? []);
}

export function covers(granted: readonly string[], needed: string): boolean {
  return granted.some((grant) => (grant.endsWith("*") ? needed.startsWith(grant.slice(0, -1)) : needed === grant));
}

/** Characters that mean something in a list of grants are written as in a URL. */
function joinPath(parts: readonly (string | undefined)[]): string {
  const path = parts.filter((part) => part !== undefined).join("/");
  return path.replace(/[ ,=*%]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

export const nameQueueGrant = ({ account, name }: SqsQueue): string => `sqs:${joinPath([account, name])}`;

export function nameMetricGrant({ account, namespace, name, dimensions }: CloudWatchMetric): string {
  const values = Object.keys(dimensions)
    .sort()
    .map((dimension) => dimensions[dimension]);
  return `cloudwatch:${joinPath([account, namespace, name, ...values])}`;
}

/** A sentence that says exactly what to set. */
export function askForGrant(namespace: string, grant: string): string {
  return `The operator can allow it with ${namespace}=${grant} in FOREWARM_GRANTS, run --grants, or the chart's grants`;
}
