import type { NodePool } from "../model/fleet.ts";
import type { Instant } from "../series/time.ts";

export interface Node {
  /** The target's pods on it. */
  pods: number;
  readyAt: Instant;
  /** When the last of its deleted pods has drained. */
  busyUntil: Instant;
}

/** The nodes under one target's pods. A node is billed in full from its creation until it has been empty for a while. */
export class Nodes {
  readonly pool: NodePool;
  private nodes: Node[] = [];
  private nextRemoval: Instant = Number.POSITIVE_INFINITY;

  constructor(pool: NodePool) {
    this.pool = pool;
  }

  /** Fills the fullest nodes that have room, as a scheduler that packs GPUs does, and then adds nodes. */
  place(pods: number, newNodeReadyAt: () => Instant): { node: Node; count: number }[] {
    const roomy = this.nodes.filter((node) => node.pods < this.pool.pods).sort((a, b) => a.pods - b.pods);
    const placed = [];
    for (let left = pods; left > 0; ) {
      const node = roomy.pop() ?? this.add(newNodeReadyAt());
      const count = Math.min(left, this.pool.pods - node.pods);
      node.pods += count;
      left -= count;
      placed.push({ node, count });
    }
    return placed;
  }

  vacate(node: Node, pods: number, drainedAt: Instant): void {
    node.pods -= pods;
    node.busyUntil = Math.max(node.busyUntil, drainedAt);
    if (node.pods === 0) this.nextRemoval = Math.min(this.nextRemoval, node.busyUntil + this.pool.linger);
  }

  /** The places for pods that are paid for in the step that ends `now`. */
  placesAt(now: Instant): number {
    if (now > this.nextRemoval) {
      const removalOf = ({ pods, busyUntil }: Node): Instant => (pods > 0 ? Infinity : busyUntil + this.pool.linger);
      this.nodes = this.nodes.filter((node) => removalOf(node) >= now);
      this.nextRemoval = this.nodes.reduce((first, node) => Math.min(first, removalOf(node)), Infinity);
    }
    return this.nodes.length * this.pool.pods;
  }

  private add(readyAt: Instant): Node {
    const node = { pods: 0, readyAt, busyUntil: Number.NEGATIVE_INFINITY };
    this.nodes.push(node);
    return node;
  }
}
