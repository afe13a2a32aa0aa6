import type { Forecast } from "../forecast/forecast.ts";
import { EARLY_SHARE } from "../forecast/forecasters.ts";
import { deviationAt } from "../forecast/mixture.ts";
import { chooseRouter, readFleet } from "../model/fleet.ts";
import { requestSizeOf } from "../model/request-size.ts";
import { leadTimeOf, TICK } from "../model/settings.ts";
import { type Instant, MINUTE, type Seconds } from "../series/time.ts";
import { type Staffing, staffingOf } from "../simulate/staffing.ts";
import { isCarried } from "./load.ts";
import { type ReactiveScaling, reactiveScalingOf, type Sized } from "./reactive.ts";

function slicesUpTo(tops: readonly number[]): { share: number; deviation: number }[] {
  return tops.map((top, index) => {
    const bottom = tops[index - 1] ?? 0;
    return { share: top - bottom, deviation: deviationAt((bottom + top) / 2) };
  });
}

/** Each component is weighed in slices, thinner toward the top, where the rare and costly outcomes are. */
const FINE_SLICES = slicesUpTo([0.1, 0.3, 0.5, 0.65, 0.78, 0.87, 0.93, 0.965, 0.985, 0.995, 0.999, 1]);
const COARSE_SLICES = slicesUpTo([0.35, 0.7, 0.9, 0.975, 0.997, 1]);
const MAJOR_WEIGHT = 0.1;

/** A component less likely than this would not sway a late cost of many thousands. */
const MIN_WEIGHT = 2e-5;

/** The most floors that are compared. A larger fleet is weighed in steps of several replicas. */
const MAX_FLOORS = 128;

/** The HPA's dead band lets the fleet lag this far behind its aim. */
const READY_SHARE = 0.97;

/** KEDA rounds up, so it holds about this much of a replica more than it aims at. */
const ROUNDING = 0.3;

/** The HPA keeps the highest of a noisy signal: this many deviations above its mean are billed, and are Ready. */
const [HELD_DEVIATIONS, READY_DEVIATIONS] = [1.6, 0.5];

/** The highest of a window's several counts lies about this many deviations above their mean. */
const HIGHEST_DEVIATIONS = 1.5;

/** Demand this little above a whole replica is rounding, or the packing of history. */
export const SLIVER = 0.05;

/** Random arrivals make lateness steep up to the fleet that leaves the first share late, and shallow up to the second's. */
const [KNEE, TAIL] = [0.2, 0.01];

/** The late share grows to this while a shortfall goes from what `max-wait` absorbs to three times that. */
const MOST_LATE = 0.8;
const LATE_BY = 3;

/** A spare replica costs more than its time in one window, since the quiet window keeps it on for longer. */
const SPARE_PRICE = 1.6;

/**
 * A replica that is already warm is kept at this share of the price, so that the floor does not follow noise.
 * A window of many buckets is forecast anew for each of them, so its share is lower still.
 */
const KEEP_PRICE = 0.7;

/** What a replica under likely demand is worth, in its own time: KEDA holds it too, and the floor bridges its dips. */
const COVER_VALUE = 0.15;

/** What any replica of floor costs, in its own time, so that of two equal floors the lower wins. */
const TIE_BREAK = 0.014;

/** How long past its start a long bucket is guarded. By then KEDA has seen it, and holds what it needs. */
const GUARD: Seconds = 10 * MINUTE;

/** What each floor is expected to cost in one window beside none, in replica-seconds. Entry `i` is for `i * unit` replicas. */
export interface FloorCosts {
  unit: number;
  /** Replicas that KEDA would not have held anyway. */
  spare: number[];
  /** Replicas that the HPA adds for a backlog, and that are not needed once they are ready. */
  overshoot: number[];
  /** Work that is late. */
  late: number[];
  /** The value of standing under likely demand. */
  cover: number[];
  /** Whether demand has been seen lately. If not, only a risk is a reason to raise the floor. */
  isSighted: boolean;
  keepPrice: number;
}

/** The least floor that pays, and the most that is worth keeping once it is warm. */
export interface Recommendation {
  needed: number;
  kept: number;
}

/** Adds to an entry, if there is one. */
function add(values: number[], index: number, amount: number): void {
  if (index < values.length) values[index] = (values[index] ?? 0) + amount;
}

/** Changes a curve's slope from `at` on, while the curve is still held as second differences. */
function bend(values: number[], at: number, slope: number): void {
  if (!(at < values.length)) return;
  const whole = at | 0;
  add(values, whole + 1, (1 + whole - at) * slope);
  add(values, whole + 2, (at - whole) * slope);
}

/** Turns steps into running totals, in place. */
function accumulate(values: number[]): void {
  for (let index = 1; index < values.length; index++) add(values, index, values[index - 1] ?? 0);
}

/**
 * Whether floors allow for arrivals that are random within a bucket. A long bucket does not show that they are, and
 * on one queue little hangs on it. With a queue at each pod, routing alone makes them so.
 */
export function plansForChance(settings: Sized, step: Seconds): boolean {
  return step <= TICK || chooseRouter(settings) !== "shared-queue";
}

/** Weighs every floor against what one target's triggers would do alone. Nothing here depends on the late cost. */
class CostModel {
  readonly reactive: ReactiveScaling;
  private readonly settings: Sized;
  private readonly knee: Staffing;
  private readonly tail: Staffing;
  private readonly leadTime: Seconds;
  private readonly serviceTime: Seconds;
  private readonly requestSize: number;
  /** The shortfall, as a share of demand, that makes no wait pass `max-wait` before KEDA has covered it. */
  private readonly absorbed: number;

  constructor(settings: Sized) {
    this.settings = settings;
    this.reactive = reactiveScalingOf(settings);
    this.knee = staffingOf(settings, KNEE);
    this.tail = staffingOf(settings, TAIL);
    this.leadTime = leadTimeOf(settings);
    this.serviceTime = readFleet(settings).replica.soloTime;
    this.requestSize = requestSizeOf(settings);
    const { headroom, backlogGain, reaction } = this.reactive;
    // With a high threshold, the backlog that holds KEDA's replicas up is itself a late one.
    this.absorbed = 1 - headroom > settings.maxWait * backlogGain ? 0 : Math.min(0.5, settings.maxWait / reaction);
  }

  /** No floor above `limit` replicas is considered. */
  costsOf(forecast: Forecast, limit: number, now: Instant): FloorCosts {
    const { mixture, window } = forecast;
    const costs = this.noCosts(forecast, limit);
    const span = Math.min(window.to - window.from, this.leadTime + GUARD);
    const isGuarded = span === window.to - window.from || now < window.to - window.step + GUARD;
    // The share of the floor's time that passes before the window's demand is there.
    const early = isGuarded ? Math.min(1, this.leadTime / span) : 0;
    const noise = this.noiseOf(forecast);
    // Work that outlasts its bucket is forecast as the slots that it fills, chance included.
    const isRandom = plansForChance(this.settings, window.step) && !isCarried(this.serviceTime, window.step);
    const { headroom } = this.reactive;
    const scatter = isRandom ? this.reactive.scatter : 0;
    const perUnit = 1 / costs.unit;
    for (const component of mixture) {
      if (component.weight < MIN_WEIGHT) continue;
      for (const { share, deviation } of component.weight > MAJOR_WEIGHT ? FINE_SLICES : COARSE_SLICES) {
        const chance = component.weight * share;
        const surprise = deviation * component.width;
        const before = this.worth(component.before + EARLY_SHARE * surprise - noise);
        const demand = this.worth(component.peak + surprise - noise);
        const spread = scatter * Math.sqrt(before);
        const held = (load: number): number => Math.max(load, headroom * load + HELD_DEVIATIONS * spread) + ROUNDING;
        bend(costs.spare, held(before) * perUnit, chance * early);
        if (early < 1) bend(costs.spare, held(Math.max(before, demand)) * perUnit, chance * (1 - early));
        add(costs.cover, Math.ceil((demand - SLIVER) * perUnit) + 1, chance);
        if (!isGuarded || demand <= SLIVER) continue;
        const ready = Math.max(0, Math.ceil(READY_SHARE * headroom * before + READY_DEVIATIONS * spread - SLIVER));
        const need = isRandom ? this.knee(demand) : demand;
        this.addShortfall(costs, chance, ready, demand, need, window.step);
        if (isRandom) this.addQueueing(costs, chance, ready, demand, need);
      }
    }
    return this.close(costs, span);
  }

  private worth(root: number): number {
    return root > 0 ? (root * root) / this.settings.throughput : 0;
  }

  /** How far the highest root of a window stands above the demand that lasts. Counting scatters a root by a half. */
  private noiseOf({ bucketNoise, window: { from, to, step } }: Forecast): number {
    if (isCarried(this.serviceTime, step)) return bucketNoise;
    const counting = 0.5 * Math.sqrt(this.requestSize / step) * (1 - step / (to - from));
    return bucketNoise + HIGHEST_DEVIATIONS * Math.min(2 * bucketNoise, counting);
  }

  /** The floors to compare reach far enough to cover every guess, but not a wild tail far past the maximum. */
  private noCosts({ mixture, window, level }: Forecast, limit: number): FloorCosts {
    let likely = 0;
    let possible = 0;
    for (const { weight, peak, width } of mixture) {
      if (weight > 0.05) likely = Math.max(likely, this.worth(peak + width));
      possible = Math.max(possible, this.worth(peak + 5 * width));
    }
    const most = Math.min(this.tail(possible), Math.max(this.settings.scaling.maxReplicas, 1.2 * likely), limit);
    const unit = Math.max(1, Math.ceil(most / MAX_FLOORS));
    const count = Math.ceil(most / unit) + 1;
    const part = (): number[] => new Array(count).fill(0);
    const keepPrice = KEEP_PRICE * Math.sqrt(window.step / (window.to - window.from));
    return {
      unit,
      spare: part(),
      overshoot: part(),
      late: part(),
      cover: part(),
      isSighted: level !== undefined,
      keepPrice,
    };
  }

  /** When demand passes both the floor and what KEDA has `ready`, a backlog grows until new replicas are warm. */
  private addShortfall(
    costs: FloorCosts,
    chance: number,
    ready: number,
    demand: number,
    need: number,
    step: Seconds,
  ): void {
    if (need <= ready) return;
    const { unit, overshoot, late } = costs;
    const { headroom, backlogGain, reaction, growth, overshootSpan } = this.reactive;
    const gain = backlogGain * reaction;
    if (gain > 0 && demand > ready) {
      const room = Math.min(growth, Math.max(0, this.settings.scaling.maxReplicas - Math.max(1, headroom) * demand));
      const slope = chance * gain * overshootSpan * unit;
      bend(overshoot, Math.max(ready, demand - room / gain) / unit, -slope);
      bend(overshoot, demand / unit, slope);
    }
    // A backlog is only harmless if there is room to work it off.
    const inTime = need - Math.min(this.absorbed * demand, Math.max(0, this.settings.scaling.maxReplicas - demand));
    if (inTime <= ready) return;
    const allLate = Math.min(inTime - SLIVER, Math.max(0, demand * (1 - LATE_BY * this.absorbed)));
    const from = Math.max(ready, allLate);
    // A job that outlasts its bucket takes all of its own time into the late work.
    const work = demand * reaction + (inTime - from) * Math.max(0, this.serviceTime - step);
    const slope = (chance * MOST_LATE * work * unit) / (inTime - allLate);
    bend(late, from / unit, -slope);
    bend(late, inTime / unit, slope);
  }

  /** With replicas enough for the mean, some requests still meet a full one. */
  private addQueueing({ unit, late }: FloorCosts, chance: number, ready: number, demand: number, knee: number): void {
    const tail = this.tail(demand);
    if (tail <= Math.max(ready, knee)) return;
    const slope = (chance * (KNEE - TAIL) * demand * this.reactive.reaction * unit) / (tail - knee);
    bend(late, Math.max(ready, knee) / unit, -slope);
    bend(late, tail / unit, slope);
  }

  private close(costs: FloorCosts, span: Seconds): FloorCosts {
    const { unit, spare, overshoot, late, cover } = costs;
    const time = unit * span;
    for (const steps of [spare, spare, overshoot, overshoot, late, late, cover]) accumulate(steps);
    for (let floor = 0; floor < spare.length; floor++) {
      const isUsed = floor === 0 ? 0 : 1 - (cover[floor] ?? 0);
      spare[floor] = (SPARE_PRICE * (spare[floor] ?? 0) + TIE_BREAK * floor) * time;
      cover[floor] = isUsed > 0.5 ? COVER_VALUE * isUsed * time : 0;
    }
    accumulate(cover);
    return costs;
  }
}

const models = new WeakMap<Sized, CostModel>();

/** It is made once, however many decisions share the settings. */
export function costModelOf(settings: Sized): CostModel {
  const model = models.get(settings) ?? new CostModel(settings);
  models.set(settings, model);
  return model;
}

/** What a replica-second of overshoot, and one of late work, count for. */
export interface Prices {
  overshoot: number;
  late: number;
}

/** The floors of least expected cost. Overshoot and late work only fall as the floor rises, so both rise with the prices. */
export function recommend(costs: FloorCosts, prices: Prices): Recommendation {
  const { unit, spare, overshoot, late, cover, isSighted, keepPrice } = costs;
  let needed = 0;
  let kept = 0;
  let leastToRaise = Infinity;
  let leastToKeep = Infinity;
  for (let floor = 0; floor < spare.length; floor++) {
    const risk = prices.overshoot * (overshoot[floor] ?? 0) + prices.late * (late[floor] ?? 0);
    const toRaise = risk + (spare[floor] ?? 0) - (isSighted ? (cover[floor] ?? 0) : 0);
    const toKeep = risk + keepPrice * (spare[floor] ?? 0) - (cover[floor] ?? 0);
    if (toRaise < leastToRaise) {
      needed = floor;
      leastToRaise = toRaise;
    }
    if (toKeep < leastToKeep) {
      kept = floor;
      leastToKeep = toKeep;
    }
  }
  return { needed: needed * unit, kept: Math.max(needed, kept) * unit };
}
