import type { Random } from "../series/random.ts";
import type { Instant, Seconds } from "../series/time.ts";
import type { Settings } from "../target/settings.ts";
import { type Replica, readFleet } from "./fleet.ts";
import { type Node, Nodes } from "./nodes.ts";

/** A larger scale-up starts in this many batches, so that time and memory do not grow with it. */
const MAX_BATCHES = 32;

export interface SimulatedPod {
  serial: number;
  createdAt: Instant;
  /** In the future while it waits for a new node, and while it is starting. */
  scheduledAt: Instant;
  readyAt: Instant;
}

/** Pods with serials from `serial` on. */
interface Batch extends Omit<SimulatedPod, "scheduledAt"> {
  count: number;
  node?: Node | undefined;
}

/** A server that streams tokens keeps its pod until the longest answer of its batch has ended. */
function timeToDrain({ soloTime, slowdown, maxBatch }: Replica, batch: number): Seconds {
  return slowdown > 0 ? soloTime * Math.log1p(Math.E * Math.min(batch, maxBatch)) : 0;
}

/**
 * A workload's pods. A scale-in removes those that are not warm first, then those on the nodes with most pods, and then
 * the youngest. Nothing removes a Job: it exits once it has started and has no work.
 */
export class Pods {
  /** `spec.replicas`. */
  desired: number;
  existing: number;
  ready: number;
  warm: number;
  coldStarts = 0;
  /** The replica-seconds that removed pods took to finish their answers. */
  drainTime: Seconds = 0;
  readonly nodes: Nodes | undefined;
  /** For the pods created from now on: how long each takes, and when the first node is free. */
  fastest: Seconds;
  slowest: Seconds;
  nodesFrom: Instant = Number.NEGATIVE_INFINITY;

  private readonly warmUp: Seconds;
  private readonly replica: Replica;
  private readonly inOrder: boolean;
  private readonly areJobs: boolean;
  private readonly random: Random | undefined;
  private readonly warmed: Batch[] = [];
  private starting: Batch[] = [];
  private serials = 0;

  /** The first `replicas` are warm, on at least `onNodes` nodes. With no `random`, each start takes the settings' `coldStart`. */
  constructor(settings: Settings, now: Instant, replicas: number, random: Random | undefined, onNodes = 0) {
    const { coldStart, warmUp, scaling } = settings;
    const { replica, start, nodes } = readFleet(settings);
    this.fastest = random ? start.fastest : coldStart;
    this.slowest = random ? start.slowest : coldStart;
    this.replica = replica;
    this.nodes = nodes && new Nodes(nodes);
    this.areJobs = scaling.runsJobs ?? false;
    this.warmUp = warmUp;
    this.inOrder = scaling.startsInOrder ?? false;
    this.random = random;
    this.desired = this.existing = this.ready = this.warm = replicas;
    const times = { createdAt: now - warmUp - coldStart, readyAt: now - warmUp };
    for (const placed of this.nodes?.open(replicas, onNodes, times.createdAt) ?? [{ count: replicas }]) {
      this.warmed.push({ serial: this.serials + 1, ...placed, ...times });
      this.serials += placed.count;
    }
  }

  list(): SimulatedPod[] {
    return [...this.warmed, ...this.starting].flatMap(({ serial, count, createdAt, readyAt, node }) => {
      const scheduledAt = Math.max(createdAt, node?.readyAt ?? createdAt);
      return Array.from({ length: count }, (_, index) => ({ serial: serial + index, createdAt, scheduledAt, readyAt }));
    });
  }

  /** Creates and removes pods to match `desired`, and counts those that are Ready and warm by `now`. */
  update(now: Instant, requests: number): void {
    if (this.existing > this.desired) this.scaleIn(now, requests);
    this.nodes?.update(now);
    if (this.existing === this.desired && this.warm === this.desired && this.ready === this.warm) return;
    const missing = this.desired - this.existing;
    if (missing > 0 && !this.inOrder) this.create(missing, now);
    else if (missing > 0 && this.starting.every(({ readyAt }) => readyAt <= now)) this.create(1, now);

    const warmBy = now - this.warmUp;
    this.ready = this.warm;
    let warmed = 0;
    for (const batch of this.starting) {
      if (batch.readyAt <= now) this.ready += batch.count;
      if (batch.readyAt > warmBy) continue;
      this.warmed.push(batch);
      warmed += batch.count;
    }
    this.warm += warmed;
    if (warmed > 0) this.starting = this.starting.filter(({ readyAt }) => readyAt > warmBy);
  }

  private create(pods: number, now: Instant): void {
    const { fastest, slowest, random, nodes } = this;
    const from = Math.max(now, this.nodesFrom);
    const drawStart = (): Seconds => fastest + (slowest - fastest) * (random?.uniform() ?? 0);
    // The model's load and a node's start each vary as much as the whole.
    const loadShare = nodes ? Math.min(1, nodes.pool.modelLoad / ((fastest + slowest) / 2)) || 0 : 1;
    const size = fastest === slowest ? pods : Math.ceil(pods / MAX_BATCHES);
    const placed = nodes?.place(pods, () => from + (1 - loadShare) * drawStart()) ?? [{ count: pods, node: undefined }];
    for (const { node, count } of placed) {
      for (let left = count; left > 0; left -= size) {
        const readyAt = Math.max(now, node?.readyAt ?? from) + loadShare * drawStart();
        this.starting.push({ serial: this.serials + 1, count: Math.min(left, size), createdAt: now, readyAt, node });
        this.serials += Math.min(left, size);
      }
    }
    this.existing += pods;
    this.coldStarts += pods;
  }

  private scaleIn(now: Instant, requests: number): void {
    const { nodes, replica, warmed, starting } = this;
    if (this.areJobs) {
      const idle = Math.max(0, this.warm - Math.ceil(requests / replica.maxBatch));
      this.desired = Math.max(this.desired, this.existing - idle);
    }
    if (nodes) {
      const sign = nodes.pool.emptiesNodes ? -1 : 1;
      const byNode = (a: Batch, b: Batch): number => sign * ((a.node?.pods ?? 0) - (b.node?.pods ?? 0));
      // Deletion costs keep the pods of equally full nodes apart, so that one node empties before the next.
      const byAge = ({ node, readyAt }: Batch): Instant => (sign < 0 && node ? node.readyAt : readyAt);
      for (const batches of [starting, warmed]) batches.sort((a, b) => byNode(a, b) || byAge(a) - byAge(b));
    }
    if (!this.areJobs) this.removeFrom(starting, now);
    const drain = timeToDrain(replica, requests / Math.max(1, this.warm));
    const removed = this.removeFrom(warmed, now + drain);
    this.warm -= removed;
    this.drainTime += removed * drain;
  }

  /** Takes pods from the end until there are no more than `desired`, and returns how many went. */
  private removeFrom(batches: Batch[], drainedAt: Instant): number {
    const before = this.existing;
    for (let last = batches.at(-1); last && this.existing > this.desired; last = batches.at(-1)) {
      const count = Math.min(last.count, this.existing - this.desired);
      last.count -= count;
      this.existing -= count;
      if (last.node) this.nodes?.vacate(last.node, count, drainedAt);
      if (last.count === 0) batches.pop();
    }
    return before - this.existing;
  }
}
