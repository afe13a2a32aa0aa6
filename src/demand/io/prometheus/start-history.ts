// Reads a workload's past pods and their nodes from kube-state-metrics, in at most 8 queries.
import { DAY, MINUTE, rangeLength, type TimeRange } from "../../../series/time.ts";
import type { PresetSource } from "../../../target/metrics/source.ts";
import { joinGroup, type Pod, WORKERS_MADE_WITHIN } from "../../../target/pod.ts";
import type { StartHistory } from "../../pod-history.ts";
import { type Prometheus, type Row, selector } from "./prometheus.ts";
import { matchPattern, namePods, quote } from "./scope.ts";

/** Only the newest are read. */
const MAX_PODS = 200;
const MAX_NODES = 20;
const GPU = 'resource=~".+_gpu|aws_amazon_com_neuron|google_com_tpu"';

const lastValue = (row: Row | undefined): number | undefined => row?.values.at(-1)?.[1];

/** Each start of a LeaderWorkerSet's group, as one pod. A uid starts with the pod's name: SET-GROUP, or SET-GROUP-WORKER. */
export function joinPastGroups(pods: readonly Pod[], set: string): Pod[] {
  const leaders = pods.filter(({ uid }) => /^-\d+\//.test(uid.slice(set.length)));
  return leaders.map((leader) => {
    const prefix = leader.uid.replace(/\/.*/, "-");
    const until = (leader.readyAt ?? leader.createdAt) + WORKERS_MADE_WITHIN;
    const workers = pods.filter(
      ({ uid, createdAt }) => uid.startsWith(prefix) && createdAt >= leader.createdAt && createdAt <= until,
    );
    return joinGroup(leader, [leader, ...workers]);
  });
}

export async function readStarts(server: Prometheus, source: PresetSource, range: TimeRange): Promise<StartHistory> {
  const { tenant = "", workload, namespaces } = source;
  const none = { pods: [], places: [], mostOnNode: 0, lingers: [] };
  if (!workload || (namespaces && !namespaces.includes(tenant))) return none;
  const span = `[${Math.ceil(rangeLength(range))}s]`;
  const atEnd = (query: string): Promise<Row[]> => server.rows(query, { from: range.to, to: range.to }, MINUTE);
  // A scrape that does not honour labels renames a pod's namespace and name. A confined source may not read those series.
  const own = (metric: string, form: (series: string) => string, ...more: string[]): string =>
    (namespaces ? [""] : ["", "exported_"])
      .map((prefix) => {
        const pods = matchPattern(`${prefix}pod`, namePods(workload.kind, workload.name));
        return form(
          selector(metric, { [prefix ? `${prefix}namespace` : server.namespaceLabel]: tenant }, pods, ...more),
        );
      })
      .join(" or ");
  const pod = "pod, exported_pod, uid";
  const first = (metric: string, by = pod, ...more: string[]): string =>
    `min by (${by}) (${own(metric, (series) => `min_over_time(${series}${span})`, ...more)})`;
  const identify = ({ labels }: Row): string => `${labels.exported_pod ?? labels.pod}/${labels.uid}`;

  const newest = `topk(${MAX_PODS}, ${first("kube_pod_created")})`;
  const created = await atEnd(newest);
  if (created.length === 0) return none;
  const ofNewest = async (query: string): Promise<Map<string, Row>> =>
    new Map((await atEnd(`${query} and on (${pod}) ${newest}`)).map((row) => [identify(row), row]));
  const requests = "kube_pod_container_resource_requests";
  const lastDays = { from: Math.max(range.from, range.to - 3 * DAY), to: range.to };
  const placed = `max by (${pod}, node) (${own(requests, (series) => series, GPU, 'node!=""')})`;
  const [scheduled, ready, gpus, crowds] = await Promise.all([
    ofNewest(first("kube_pod_status_scheduled_time")),
    ofNewest(first("kube_pod_status_ready_time")),
    ofNewest(`sum by (${pod}, node) (${first(requests, `${pod}, node, container`, GPU, 'node!=""')})`),
    server.rows(`max(count by (node) (${placed}))`, lastDays, 15 * MINUTE),
  ]);
  const pods = created
    .map((row): Pod => {
      const uid = identify(row);
      const [scheduledAt, readyAt] = [scheduled, ready].map((times) => lastValue(times.get(uid)));
      const createdAt = lastValue(row) ?? 0;
      return { uid, createdAt, scheduledAt, startedAt: undefined, readyAt, restarts: 0, terminating: false };
    })
    .sort((a, b) => b.createdAt - a.createdAt);
  // A group spans nodes, so how its pods fill them says nothing of a replica.
  if (workload.kind === "LeaderWorkerSet") return { ...none, pods: joinPastGroups(pods, workload.name) };
  const mostOnNode = Math.max(0, ...(crowds[0]?.values ?? []).map(([, count]) => count));

  const latest = pods.flatMap(({ uid }) => gpus.get(uid) ?? []);
  const names = [...new Set(latest.map(({ labels }) => labels.node ?? ""))].slice(0, MAX_NODES);
  // A node's series belong to no namespace, so a confined source may not read them.
  if (namespaces || names.length === 0) return { ...none, pods, mostOnNode };
  const onNodes = (metric: string): string =>
    selector(metric, {}, GPU, matchPattern("node", names.map(quote).join("|")));
  const allocatable = onNodes("kube_node_status_allocatable");
  const [sizes, uses] = await Promise.all([
    atEnd(`max by (node) (max_over_time(${allocatable}${span}))`),
    server.rows(`count by (node) (${onNodes(requests)}) or 0 * count by (node) (${allocatable})`, lastDays, MINUTE),
  ]);
  const places = sizes.map((size) => Math.floor((lastValue(size) ?? 0) / (lastValue(latest[0]) || 1)));
  const lingers = uses.flatMap(({ values }) => {
    const [[goneAt] = [range.to], used] = [values.at(-1), values.findLast(([, count]) => count > 0)];
    return used && goneAt < range.to - 2 * MINUTE ? [goneAt - used[0]] : [];
  });
  return { pods, places: places.filter((count) => count >= 1), mostOnNode, lingers };
}
