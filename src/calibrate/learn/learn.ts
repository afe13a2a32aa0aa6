import type { Demand } from "../../demand/demand.ts";
import type { Tokens } from "../../demand/tokens.ts";
import { type Instant, type TimeRange, WEEK } from "../../series/time.ts";
import { NAMES_POD } from "../../target/metrics/infer-demand.ts";
import { PRESETS } from "../../target/metrics/presets.ts";
import type { DemandSource, PresetSource } from "../../target/metrics/source.ts";
import type { Pod } from "../../target/pod.ts";
import type { Target } from "../../target/target.ts";
import { learnNodes, learnRouter, learnStarts } from "./fleet.ts";
import type { Learned } from "./learned.ts";
import { type LearnedReplica, learnNothing, learnReplica } from "./replica.ts";

export interface LearnRequest {
  target: Pick<Target, "namespace" | "workload">;
  source: DemandSource;
  /** Only its last week is read, which holds a weekly peak. */
  range: TimeRange;
  /** Pods that were there at this time are left out, as they ran another template. */
  since?: Instant | undefined;
  /** What each token counts for, where demand is weighed and that has been measured. */
  weights?: Tokens | undefined;
  /** The present pods, whose starts are used where kube-state-metrics has too few. */
  pods?: readonly Pod[] | undefined;
}

/** `learned` is small enough to store. The points and the curve are for a chart. */
export type Learning = { learned: Learned; servers?: PresetSource | undefined } & Pick<
  LearnedReplica,
  "curve" | "points"
>;

const BEHIND_PICKER = { routing: { value: "least-request", from: "llm-d's endpoint picker, which is in front" } };

/** Learns a target's replica, router, starts and nodes in at most 15 queries. Throws if Prometheus cannot be read. */
export async function learnTarget(
  demand: Pick<Demand, "serving" | "starts">,
  { target, source, range: asked, since, weights, pods = [] }: LearnRequest,
): Promise<Learning> {
  const range = { from: Math.max(asked.from, asked.to - WEEK, since ?? 0), to: asked.to };
  const isReadable = "server" in source && range.from < range.to;
  const own: PresetSource | undefined = isReadable
    ? {
        ...source,
        kind: "vllm",
        labels: {},
        matchers: [NAMES_POD],
        tenant: target.namespace,
        workload: target.workload,
      }
    : undefined;
  // An endpoint picker counts the demand, and the servers behind it know the rest.
  const servers =
    source.kind === "llm-d" ? own : own && "labels" in source && PRESETS[source.kind].pod ? source : undefined;
  const [serving, starts] = await Promise.all([
    servers && demand.serving(servers, range),
    own && demand.starts(own, range),
  ]);
  const { curve, points, windows, ...replica } =
    serving && servers
      ? learnReplica(serving, servers, since, weights)
      : learnNothing(
          range.from < range.to
            ? "its demand does not come from a model server's own metrics"
            : "its pods have just changed",
        );
  const learnNewStarts = (some: readonly Pod[] = []): Learned["settings"] =>
    learnStarts(some.filter(({ createdAt }) => createdAt >= (since ?? 0)));
  const settings = {
    ...replica.settings,
    ...(source.kind === "llm-d" ? BEHIND_PICKER : learnRouter(windows)),
    ...learnNewStarts(pods),
    ...learnNewStarts(starts?.pods),
    ...(starts && learnNodes(starts)),
  };
  return { learned: { version: 1, ...replica, settings }, servers, points, ...(curve && { curve }) };
}
