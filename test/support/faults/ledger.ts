// What is true of the cluster, kept apart from the product's own reading of it, and the promises checked against it.
import assert from "node:assert/strict";
import { getOverrides } from "../../../src/overrides/store.ts";
import { timeOf } from "../scenario.ts";
import { HOSTILE } from "./hostile.ts";

export const PAUSED = "autoscaling.keda.sh/paused";
export const STATE = "forewarm.dev/state";
export const DAMAGED = "{";
/** The GPUs of the pool that are this namespace's share, and those that are the hostile tenant's. */
export const POOL_BUDGET = 20;
export const HOSTILE_SHARE = 4;
const LEAD_TIME = 1200;
const MAX_STATUS_BYTES = 4000;

/** The peak needs 20 replicas and no maximum is above 16, so the right floor in it is never in doubt. */
export const TARGETS = [
  { name: "plain", own: 2, max: 16 },
  { name: "from-zero", own: null, max: 12 },
  { name: "watched", own: 1, max: 10, observe: true },
  { name: "urgent", own: 1, max: 8, gpus: 2, priority: 1 },
  { name: "patient", own: 0, max: 14, gpus: 1, priority: 0 },
  // Its peak does not come today, and its messages are stuck.
  { name: "wasteful", own: 1, max: 16, idleBudget: 0.5 },
  { name: "declared", own: 2, max: 16, declared: 2 },
];

const liveOf = (object) => object.spec.minReplicaCount ?? null;
export function stateOf({ metadata: { annotations } }) {
  return annotations[STATE]?.endsWith("}") ? JSON.parse(annotations[STATE]) : undefined;
}
const isPutOff = (warning) => warning.includes("was not written");
const covers = ({ from, to }, now, early = 0) => from - early <= now && now < to;

export class Ledger {
  /** Overrides that were asked for, each with whether its caller heard that it was stored. */
  overrides = [];
  violations = [];

  /** Each patch that landed in this namespace, and the seconds after its tick began. */
  patches = [];
  /** How far the service's clock is ahead. */
  skew = 0;
  /** Set once the service has lost an item, or the time. */
  confused = false;
  tickStart = 0;
  #idle = { hours: 0, longest: 0, standing: undefined };

  constructor(world, targets) {
    this.world = world;
    this.targets = targets.map((target) => ({ ...target, id: `media/${target.name}` }));
  }

  now = () => this.world.clock.now() + this.skew;

  /** The product catches what its ports throw, so a broken promise is recorded instead. */
  check(promise, test) {
    try {
      test();
    } catch (error) {
      this.violations.push(`${promise}: ${error.message}`);
    }
  }

  #acting(kind, id, now, early) {
    return this.overrides.filter(
      (each) => each.kind === kind && ["*", id].includes(each.scope) && covers(each, now, early),
    );
  }

  #poolUse() {
    const pooled = this.targets.filter(({ gpus }) => gpus);
    return pooled.reduce(
      (sum, { id, own, gpus }) => sum + gpus * ((liveOf(this.world.cluster.get(id)) ?? 0) - (own ?? 0)),
      0,
    );
  }

  /** Applies a patch, and judges it if the API server would have taken it. */
  async patch(id, patch) {
    const { cluster } = this.world;
    const object = cluster.get(id);
    const { resourceVersion = object.metadata.resourceVersion } = patch.metadata;
    if (resourceVersion !== object.metadata.resourceVersion) return "conflict";
    const floor = (patch.spec ? patch.spec.minReplicaCount : liveOf(object)) ?? 0;
    if (id === HOSTILE) {
      const most = Math.max(liveOf(object) ?? 0, HOSTILE_SHARE + 1);
      this.check("share", () => assert(floor <= most, `${id} got ${floor}`));
      return cluster.patch(id, patch);
    }
    const target = this.targets.find((each) => each.id === id);
    // Putting back a state that was lost moves no floor, and is right at any time.
    if (!patch.spec && this.isUnrecorded(target) && patch.metadata.annotations[STATE]) {
      const result = cluster.patch(id, patch);
      this.checkBases();
      return result;
    }
    const now = this.now();
    this.patches.push({ id, floor, minute: Math.floor(now / 60), after: now - this.tickStart, pooled: !!target.gpus });
    const renewsHold = !patch.spec && this.#acting("hold", id, now, LEAD_TIME).length > 0;
    this.check("hands off", () => {
      assert(!target.observe, `${id} was patched in observe mode`);
      assert(!object.metadata.annotations[PAUSED], `${id} was patched while paused`);
      assert(
        renewsHold || !this.#acting("suspend", id, now).some((each) => each.acknowledged),
        `${id} was patched while suspended`,
      );
    });
    this.check("limits", () => {
      const least = target.raised ?? target.declared ?? target.own ?? 0;
      assert(floor >= least, `${id} got ${floor}, below its ${target.raised ? "raise" : "base"} of ${least}`);
      assert(floor <= target.max, `${id} got ${floor}, above its maximum of ${target.max}`);
    });
    const inPeak = now >= timeOf("09:00") && now < timeOf("09:15") && ["plain", "from-zero"].includes(target.name);
    this.check("blind is not quiet", () => {
      const lowered = floor < Math.min(liveOf(object) ?? 0, target.max);
      assert(!inPeak || !lowered || this.confused, `${id} was lowered to ${floor} in the peak`);
    });
    const result = cluster.patch(id, patch);
    this.check("pool", () => assert(this.#poolUse() <= POOL_BUDGET, `the pool holds ${this.#poolUse()} GPUs`));
    this.checkBases();
    return result;
  }

  /** Whether a floor still stands whose state was taken from the object. */
  isUnrecorded(target) {
    const object = this.world.cluster.get(target.id);
    if (stateOf(object) || liveOf(object) !== target.unrecorded) target.unrecorded = undefined;
    return target.unrecorded !== undefined;
  }

  checkBases() {
    for (const { id, own } of this.targets.filter((target) => !this.isUnrecorded(target))) {
      const object = this.world.cluster.get(id);
      const state = stateOf(object);
      const recorded = state && state.floor === liveOf(object) ? state.base : liveOf(object);
      this.check("base", () =>
        assert(recorded === own, `the base of ${id} is ${own}, but the object says ${recorded}`),
      );
    }
  }

  /** Call it whenever a tick begins, or the clock is about to step. */
  closeIdle() {
    const idle = this.#idle;
    if (!idle.standing) return;
    const hours = (idle.standing.replicas * (this.now() - idle.standing.since)) / 3600;
    Object.assign(idle, { hours: idle.hours + hours, longest: Math.max(idle.longest, hours), standing: undefined });
    const { idleBudget } = this.targets.find((target) => target.idleBudget);
    this.check("idle budget", () => assert(idle.hours <= idleBudget + idle.longest, `${idle.hours} hours were idle`));
  }

  /** After a tick that met no fault, and so was free to lower the floor of the target that has no work today. */
  openIdle(statuses) {
    const target = this.targets.find(({ idleBudget }) => idleBudget);
    const status = statuses.find((each) => each.target === target?.id);
    if (!status || ["paused", "suspended", "failing"].includes(status.state) || status.warnings.some(isPutOff)) return;
    const holds = this.#acting("hold", target.id, this.now(), LEAD_TIME).map(({ replicas }) => replicas);
    const replicas = (liveOf(this.world.cluster.get(target.id)) ?? 0) - Math.max(status.base, ...holds);
    this.#idle.standing = replicas > 0 ? { replicas, since: this.now() } : undefined;
  }

  /** What a target's notes held is gone. */
  forget(target) {
    target.raised = undefined;
    if (target.idleBudget) this.#idle = { hours: 0, longest: 0, standing: undefined };
  }

  checkStatuses(statuses) {
    const largest = Math.max(...statuses.map((status) => JSON.stringify(status).length));
    this.check("sizes", () => assert(largest <= MAX_STATUS_BYTES, `a status has ${largest} bytes`));
    for (const { target, at, reason, leadTime } of statuses) {
      const kind = { hold: "hold", suspended: "suspend" }[reason];
      if (!kind || target === HOSTILE) continue;
      this.check("override ends", () =>
        assert(this.#acting(kind, target, at, leadTime).length > 0, `${target} is still under a ${kind}`),
      );
    }
  }

  async checkOverridesKept() {
    for (const { scope, id, to } of this.overrides.filter((each) => each.acknowledged && !each.passed)) {
      const stored = await getOverrides(this.world.table, scope);
      if (to <= this.now()) continue;
      this.check("override kept", () =>
        assert(
          stored.some((each) => each.id === id),
          `${id} of ${scope} is gone`,
        ),
      );
    }
  }

  /** Works out each floor from first principles, for a tick at `now` that met no fault. */
  async checkFloors(now, inPeak) {
    let budget = POOL_BUDGET;
    for (const { id, own, max, gpus, observe, idleBudget, declared } of this.targets) {
      // What these two should have depends on what they have been through.
      if (idleBudget || declared) continue;
      const stored = [...(await getOverrides(this.world.table, id)), ...(await getOverrides(this.world.table, "*"))];
      const acting = stored.filter((each) => covers(each, now));
      // A suspended floor may be anything, and so may what it leaves of the pool.
      if (acting.some(({ kind }) => kind === "suspend")) {
        if (gpus) return;
        continue;
      }
      const wanted = Math.min(max, Math.max(inPeak ? max : 0, ...acting.map(({ replicas }) => replicas)));
      const above = Math.max(0, Math.min(observe ? 0 : wanted - (own ?? 0), gpus ? Math.floor(budget / gpus) : max));
      budget -= above * (gpus ?? 0);
      const right = above > 0 ? (own ?? 0) + above : own;
      const live = liveOf(this.world.cluster.get(id));
      const rivalSuspended = gpus && this.overrides.some((each) => each.kind === "suspend" && covers(each, now));
      if (!rivalSuspended) this.check("recovery", () => assert(live === right, `${id} has ${live}, and not ${right}`));
    }
  }
}
