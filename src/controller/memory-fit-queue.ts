import type { TargetId } from "../target/target-id.ts";
import type { FitQueue } from "./ports.ts";

/** Holds requests until the same process takes them. */
export class MemoryFitQueue implements FitQueue {
  readonly #requested: TargetId[] = [];

  async request(id: TargetId): Promise<void> {
    this.#requested.push(id);
  }

  take(): TargetId[] {
    return [...new Set(this.#requested.splice(0))];
  }
}
