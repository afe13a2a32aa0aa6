import type { Instant } from "../series/time.ts";
import type { NodePool } from "./fleet.ts";

export interface Node {
  /** The target's pods on it, and the places that are taken: a deleted pod keeps its GPU until it has drained. */
  pods: number;
  taken: number;
  readyAt: Instant;
  /** When a place on it was last freed. */
  freedAt: Instant;
}

/** The nodes under one target's pods. A node is billed in full from its creation until it has been empty for a while. */
export class Nodes {
  readonly pool: NodePool;
  private nodes: Node[] = [];
  private draining: { node: Node; pods: number; until: Instant }[] = [];
  private nextChange: Instant = Number.POSITIVE_INFINITY;

  constructor(pool: NodePool) {
    this.pool = pool;
  }

  /** The places for pods that are paid for. */
  get places(): number {
    return this.nodes.length * this.pool.pods;
  }

  /** The nodes that hold a pod. Undefined where no two pods can share one. */
  get shared(): number | undefined {
    return this.pool.pods > 1 ? this.nodes.filter(({ pods }) => pods > 0).length : undefined;
  }

  /** Fills the fullest nodes that have room, as a scheduler that packs GPUs does, and then adds nodes. */
  place(pods: number, newNodeReadyAt: () => Instant): { node: Node; count: number }[] {
    const roomy = this.nodes.filter(({ taken }) => taken < this.pool.pods).sort((a, b) => a.taken - b.taken);
    const placed = [];
    for (let left = pods; left > 0; ) {
      const node = roomy.pop() ?? this.add(newNodeReadyAt());
      const count = Math.min(left, this.pool.pods - node.taken);
      node.pods += count;
      node.taken += count;
      left -= count;
      placed.push({ node, count });
    }
    return placed;
  }

  /** Adds the nodes that a run opens with: as few as hold `pods`, or `least` that share them evenly. */
  open(pods: number, least: number, readyAt: Instant): { node: Node; count: number }[] {
    const nodes = Math.min(pods, least);
    if (nodes <= Math.ceil(pods / this.pool.pods)) return this.place(pods, () => readyAt);
    return Array.from({ length: nodes }, (_, index) => {
      const count = Math.floor((pods + index) / nodes);
      return { node: Object.assign(this.add(readyAt), { pods: count, taken: count }), count };
    });
  }

  vacate(node: Node, pods: number, drainedAt: Instant): void {
    node.pods -= pods;
    this.draining.push({ node, pods, until: drainedAt });
    this.nextChange = Math.min(this.nextChange, drainedAt);
  }

  /** Frees the places of pods that have drained by `now`, and removes the nodes that have been empty long enough. */
  update(now: Instant): void {
    if (now < this.nextChange) return;
    for (const { node, pods, until } of this.draining) {
      if (until > now) continue;
      node.taken -= pods;
      node.freedAt = Math.max(node.freedAt, until);
    }
    this.draining = this.draining.filter(({ until }) => until > now);
    const removalTime = ({ taken, freedAt }: Node): Instant => (taken > 0 ? Infinity : freedAt + this.pool.linger);
    this.nodes = this.nodes.filter((node) => removalTime(node) > now);
    const removal = this.nodes.reduce((first, node) => Math.min(first, removalTime(node)), Infinity);
    this.nextChange = this.draining.reduce((first, { until }) => Math.min(first, until), removal);
  }

  private add(readyAt: Instant): Node {
    const node = { pods: 0, taken: 0, readyAt, freedAt: Number.NEGATIVE_INFINITY };
    this.nodes.push(node);
    return node;
  }
}
