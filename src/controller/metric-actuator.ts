import * as z from "zod";
import { openItem, replaceItem } from "../platform/items.ts";
import { DAY, type Instant, MINUTE, type Seconds } from "../series/time.ts";
import type { PatchResult, Unlisted } from "../target/cluster.ts";
import { FORCE_ACTIVATION } from "../target/kinds/keda-annotations.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { identifyTarget } from "../target/kinds/registry.ts";
import { liveMinimum, readMinimum } from "../target/minimum.ts";
import { applyPatch, hasExpired, isWithdrawal, type Patch, releasePatch } from "../target/patch.ts";
import { usesMetric } from "../target/read-target.ts";
import { readableState, STATE_ANNOTATION } from "../target/state.ts";
import { type State, stateSchema } from "../target/target.ts";
import type { TargetId } from "../target/target-id.ts";
import type { Actuator, Ports } from "./ports.ts";

const FLOORS = "floors";
const storedSchema = z.object({ version: z.literal(1), uid: z.string().optional(), state: stateSchema });

/** After a switch from patching, a floor that is on the object stays until Prometheus and the HPA have the series. */
const HANDOVER: Seconds = 3 * MINUTE;

/** The object as it would be with `state` written to it. A minimum that someone has changed since is left as it is. */
function overlay(object: TargetObject, state: State): TargetObject {
  const activation = state.forcedActivation && { [FORCE_ACTIVATION]: "true" };
  const annotations = { [STATE_ANNOTATION]: JSON.stringify(state), ...activation };
  const spec = liveMinimum(object) === state.base ? { minReplicaCount: state.floor } : undefined;
  return applyPatch(object, { metadata: { resourceVersion: undefined, annotations }, spec });
}

/**
 * Keeps the floor of a target with `actuator: metric` in the table, for `/metrics` to publish, and patches all others.
 * The tick gets a copy of such an object with that floor as its minimum. The copy is never sent to the cluster. It lets
 * one set of rules for pools, pauses, suspensions and expiry serve both actuators.
 */
export class MetricActuator implements Actuator {
  readonly placement: Actuator["placement"];
  readonly #patcher: Actuator;
  readonly #ports: Pick<Ports, "table" | "clock">;
  /** The metric targets as the cluster last listed them, and since when each has been published. */
  #targets = new Map<TargetId, { object: TargetObject; since: Instant }>();
  /** Read from the table once, since nothing else writes them. */
  #floors: Map<TargetId, z.infer<typeof storedSchema> | undefined> | undefined;

  constructor(patcher: Actuator, ports: Pick<Ports, "table" | "clock">) {
    this.placement = patcher.placement;
    this.#patcher = patcher;
    this.#ports = ports;
  }

  async object(id: TargetId): Promise<TargetObject | undefined> {
    const object = await this.#patcher.object(id);
    return object && this.#view(object);
  }

  #view(object: TargetObject): TargetObject {
    if (!usesMetric(object) || readableState(object)) return object;
    const stored = this.#floors?.get(identifyTarget(object));
    const stands = stored && stored.uid === object.metadata.uid && !hasExpired(stored.state, this.#ports.clock.now());
    // A write to the table does not change the generation, so the tick must not use it to detect edits.
    const plain = { ...object, metadata: { ...object.metadata, generation: undefined } };
    return stands ? overlay(plain, stored.state) : plain;
  }

  async objects(unlisted?: Unlisted): Promise<TargetObject[]> {
    const { table, clock } = this.#ports;
    const objects = await this.#patcher.objects(unlisted);
    const items = this.#floors ? [] : await table.query({ partition: FLOORS });
    this.#floors ??= new Map(items.map((item) => [item.sort, openItem(storedSchema, item)]));
    this.#targets = new Map(
      objects
        .filter((object) => usesMetric(object))
        .map((object) => [
          identifyTarget(object),
          { object, since: this.#targets.get(identifyTarget(object))?.since ?? clock.now() },
        ]),
    );
    for (const [id, { object }] of this.#targets) {
      if (this.#floors.get(id) && isWithdrawal(readableState(object))) await this.#store(id, undefined, undefined);
    }
    return objects.map((object) => this.#view(object));
  }

  async #store(id: TargetId, uid: string | undefined, state: State | undefined): Promise<void> {
    const { table, clock } = this.#ports;
    const key = { partition: FLOORS, sort: id };
    const stored = state && { version: 1 as const, uid, state };
    if (stored) {
      // A store on a nearly full disk refuses plain writes, but still takes conditional ones.
      const expiresAt = state.expiresAt ? Math.ceil(clock.now() + DAY) : undefined;
      const item = { ...key, body: JSON.stringify(stored), expiresAt };
      if (!(await replaceItem(table, await table.get(key), item))) throw new Error("another forewarm is publishing it");
    } else await table.delete(key);
    this.#floors?.set(id, stored);
  }

  async patch(id: TargetId, patch: Patch): Promise<PatchResult> {
    const { clock } = this.#ports;
    const target = this.#targets.get(id);
    if (!target) return this.#patcher.patch(id, patch);
    const { object, since } = target;
    const patched = applyPatch(this.#view(object), patch);
    const release = releasePatch(object);
    // An object that lost its state annotation may still have a floor. The tick then names a base below its minimum.
    const lostState = !release && !this.#floors?.get(id) && readMinimum(patched).own !== liveMinimum(object);
    if (release || lostState) {
      const isHandingOver = !release || (clock.now() < since + HANDOVER && !isWithdrawal(readableState(object)));
      const write = isHandingOver
        ? patch
        : { ...release, metadata: { ...release.metadata, resourceVersion: patch.metadata.resourceVersion } };
      const result = await this.#patcher.patch(id, write);
      if (result !== "patched") return result;
      target.object = applyPatch(object, write);
      if (isHandingOver) return result;
    }
    const state = readableState(patched);
    await this.#store(id, object.metadata.uid, state && { ...state, base: liveMinimum(target.object) });
    return "patched";
  }

  /** The floor to publish for each target. It is 0 once it has expired, as a patched floor returns to the base. */
  requested(): Map<TargetId, number> {
    const findFloor = (object: TargetObject): number => {
      const state = readableState(this.#view(object));
      return state && !isWithdrawal(state) && !hasExpired(state, this.#ports.clock.now()) ? state.floor : 0;
    };
    return new Map([...this.#targets].map(([id, { object }]) => [id, findFloor(object)]));
  }
}
