import type { Matcher } from "../promql/parse.ts";
import { PRESETS, type PresetKind } from "./presets.ts";
import type { SqsQueue } from "./sqs-queue.ts";

/** Several times a long PromQL query, and short enough to fit in a URL. */
export const MAX_DEMAND_LENGTH = 2000;

export const STATISTICS = ["Sum", "SampleCount"] as const;
export const SERVER_NAME = /^[a-z0-9][a-z0-9-]{0,62}$/;
/** The server of a source that no annotation names: the only one open to its namespace, or else "main". */
export const DEFAULT_SERVER = "(default)";

export type Labels = Record<string, string>;

export interface CloudWatchMetric {
  /** Undefined for the region that forewarm runs in. */
  region: string | undefined;
  /** Undefined for the account that forewarm runs in. */
  account: string | undefined;
  namespace: string;
  name: string;
  dimensions: Labels;
}

export interface SqsSource {
  kind: "sqs";
  queues: SqsQueue[];
  /** For one read, and never stored: messages may have been delayed, and count when they became visible. */
  delays?: boolean;
}

export interface CloudWatchSource {
  kind: "cloudwatch";
  metric: CloudWatchMetric;
  statistic: (typeof STATISTICS)[number];
  /** What a minute without a point means. */
  missing: "gap" | "zero";
}

interface OnServer {
  /** One of the operator's Prometheus servers. */
  server: string;
  /** The ScaledObject's namespace, which the operator may or may not let read that server. */
  tenant: string | undefined;
  /** Set by the service: only series of these namespaces may be read. */
  namespaces?: readonly string[];
}

export interface QuerySource extends OnServer {
  kind: "prometheus";
  query: string;
}

export interface PresetSource extends OnServer {
  kind: PresetKind;
  labels: Labels;
  /** Those of a trigger's matchers that are no plain `label="value"`. */
  matchers?: readonly Matcher[];
  /** A model server's preset then reads every pod that the labels match. */
  pods?: "all";
  /** Otherwise it reads only the pods of the target's workload. */
  workload?: { kind: string; name: string };
  /** Demand is then work, in mean requests. */
  weigh?: "tokens";
  /** The tokens of the request that counts as one. Measured, when absent. */
  meanRequest?: { prompt: number; output: number };
}

/** Where a target's arrivals are counted. Plain JSON, so that two sources can be compared as text. */
export type DemandSource = SqsSource | CloudWatchSource | QuerySource | PresetSource;

/** Whether a source also tells of finished and waiting work, from which throughput is measured. */
export function countsCompletions({ kind }: DemandSource): boolean {
  return kind === "sqs" || (kind !== "cloudwatch" && kind !== "prometheus" && PRESETS[kind].completed !== undefined);
}

export function isQueue({ kind }: DemandSource): boolean {
  return kind === "sqs" || (kind !== "cloudwatch" && kind !== "prometheus" && PRESETS[kind].reads === "queue");
}

/** It follows from the triggers or the pods, and its owner did not ask for it. */
export function isInferred(
  source: DemandSource | undefined,
): source is PresetSource & { server: typeof DEFAULT_SERVER } {
  return source !== undefined && "server" in source && source.server === DEFAULT_SERVER;
}

export function weighsTokens(source: DemandSource | undefined): source is PresetSource {
  return source !== undefined && "weigh" in source;
}
