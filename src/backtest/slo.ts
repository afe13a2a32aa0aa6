import { slowedBy } from "../fleet/fleet.ts";
import type { Outcome } from "../fleet/workload.ts";
import type { TimeRange } from "../series/time.ts";
import { countUsableReplicas } from "../target/scaling.ts";
import type { Settings } from "../target/settings.ts";
import { withTrackingSignal } from "./baselines/baselines.ts";
import { fixedFloorsFor, withScaling } from "./baselines/tuning.ts";
import type { KindFacts } from "./facts.ts";
import { type Runner, simulateOne, stressTest } from "./jobs.ts";
import { splitInHalves } from "./periods.ts";
import {
  kedaAlone,
  loadInReplicas,
  lowest,
  type Period,
  type Point,
  type Policy,
  type PolicyResult,
  policyFrom,
} from "./policy.ts";
import { SLOWER_BY } from "./stress.ts";
import { NEGLIGIBLE_LATENESS, WORTHWHILE_GAIN } from "./verdict.ts";

/** The highest fixed floor that is tried is sized for a tenth of the late share that the SLO allows. */
const MARGIN = 0.1;
/** A static fleet that misses the SLO is tried again this many times larger. */
const GROWTH = 1.1;

/** A policy, and how it did on the earlier days and on the later. */
export interface SloChoice extends Policy {
  earlier: Outcome;
  later: Outcome;
  /** It met the SLO on both, under each stress too. */
  held: boolean;
  /** A cheaper policy met the SLO on the earlier days and missed it on the later, so no unseen days checked this one. */
  secondChoice: boolean;
}

export interface SloResult {
  /** The share of requests that may be late. */
  lateShare: number;
  earlier: TimeRange;
  later: TimeRange;
  keda: SloChoice;
  forewarm: SloChoice;
  /** The static fleet, grown until it met the SLO. KEDA can run it, so nothing dearer is advised. */
  fixed: PolicyResult;
  advised: "keda" | "forewarm";
  /** Whether the advised settings met the SLO. If not, nothing did, and they are only the nearest. */
  held: boolean;
}

export interface SloSearch extends Period {
  settings: Settings;
  kind: KindFacts;
  lateShare: number;
  /** The size of the static fleet for the peak. */
  staticReplicas: number;
  /** forewarm at each late cost, under each set of KEDA settings that was replayed. */
  replays: readonly Policy[];
  /** KEDA alone at its best score, which may well meet the SLO too. */
  tuned?: Settings | undefined;
}

type Tried = Omit<SloChoice, "secondChoice"> & { metEarlier: boolean };

const earlierHours = ({ earlier }: Pick<Tried, "earlier">): number => earlier.billedHours;

/** The cheapest policy that met the SLO on all days. If none did, the best on the earlier days. */
function pick(tried: readonly Tried[]): SloChoice {
  const promising = tried.filter(({ metEarlier }) => metEarlier);
  const first =
    promising.length > 0 ? lowest(promising, earlierHours) : lowest(tried, ({ earlier }) => earlier.lateShare);
  const holding = tried.filter(({ held }) => held);
  const choice = holding.length > 0 ? lowest(holding, earlierHours) : first;
  return { ...choice, secondChoice: choice !== first };
}

/** KEDA alone, tuned from `start` for the SLO, and then the same with each higher minimum. */
async function tuneForSlo(
  run: Runner,
  { history, range, settings, kind, lateShare }: SloSearch,
  start: Settings,
): Promise<Settings[]> {
  const period = { history, range };
  const slower = slowedBy(1 + SLOWER_BY, start);
  const sizedFor = Math.max(lateShare, NEGLIGIBLE_LATENESS) * MARGIN;
  const bases = fixedFloorsFor(slower, loadInReplicas(period, slower), kind, sizedFor);
  const search = { ...period, configured: settings, lateShare, start: kedaAlone(start), kind, bases };
  const tuned = (await run("tune", search)).settings;
  return [tuned, ...bases.filter((base) => base > tuned.base).map((base) => ({ ...tuned, base }))];
}

/** The cheapest settings that meet an SLO, with and without forewarm. */
export async function searchForSlo(run: Runner, search: SloSearch): Promise<SloResult> {
  const { history, range, settings, lateShare, replays } = search;
  const { earlier, later } = splitInHalves(range);
  const on = async (half: TimeRange, policy: Policy): Promise<[outcome: Outcome, isMet: boolean]> => {
    const period = { history, range: half };
    const result = await simulateOne(run, period, policyFrom(policy, range.from, half.from));
    const meets = (point: Point): boolean => point.lateShare <= lateShare;
    const isMet = meets(result) && Object.values((await stressTest(run, period, result)).stressed ?? {}).every(meets);
    const { replicaHours, billedHours, coldStarts } = result;
    return [{ replicaHours, billedHours, lateShare: result.lateShare, coldStarts }, isMet];
  };
  const attempt = async (policy: Policy): Promise<Tried> => {
    const [[first, metEarlier], [second, metLater]] = await Promise.all([on(earlier, policy), on(later, policy)]);
    return { ...policy, earlier: first, later: second, metEarlier, held: metEarlier && metLater };
  };
  const growFleet = async (base: number): Promise<Tried> => {
    const most = countUsableReplicas(settings.scaling);
    const pinned = withScaling({ ...settings, base }, { maxReplicas: base, idleReplicas: undefined });
    const tried = await attempt(kedaAlone(pinned));
    return tried.held || base >= most ? tried : growFleet(Math.min(most, Math.ceil(base * GROWTH)));
  };
  const fleet = await growFleet(Math.max(1, search.staticReplicas));
  const fixed = await simulateOne(run, { history, range }, fleet);
  const isAffordable = async (policy: Policy): Promise<boolean> =>
    (await simulateOne(run, { history, range }, policy)).billedHours <= fixed.billedHours;
  const tryAffordable = async (policy: Policy): Promise<Tried[]> =>
    (await isAffordable(policy)) ? [await attempt(policy)] : [];

  const searches = [settings, withTrackingSignal(settings)].flatMap((start) =>
    start ? tuneForSlo(run, { ...search, range: earlier }, start) : [],
  );
  const candidates = [settings, search.tuned ?? settings, ...(await Promise.all(searches)).flat()];
  const [keda, forewarm] = await Promise.all([
    Promise.all(candidates.map(kedaAlone).map(tryAffordable)).then((tried) => pick([...tried.flat(), fleet])),
    Promise.all(replays.map(attempt)).then(pick),
  ]);

  const meets = (choice: SloChoice): boolean =>
    keda.held || forewarm.held ? choice.held : choice.earlier.lateShare <= lateShare;
  const isBetter = meets(keda)
    ? meets(forewarm) && earlierHours(forewarm) <= earlierHours(keda) * (1 - WORTHWHILE_GAIN)
    : meets(forewarm) || forewarm.earlier.lateShare < keda.earlier.lateShare;
  const advised = isBetter && (await isAffordable(forewarm)) ? "forewarm" : "keda";
  return { lateShare, earlier, later, keda, forewarm, fixed, advised, held: { keda, forewarm }[advised].held };
}
