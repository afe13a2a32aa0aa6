import { readFleet } from "../../fleet/fleet.ts";
import { localDateTime } from "../../series/calendar.ts";
import { formatDuration } from "../../series/duration.ts";
import { sum } from "../../series/statistics.ts";
import { MINUTE, rangeLength, WEEK } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { countUsableReplicas } from "../../target/scaling.ts";
import { DEFAULT_SETTINGS, type Settings } from "../../target/settings.ts";
import { formatInTime, formatNumber, formatShare, formatTokenTime } from "../../text/format.ts";
import type { Backtest } from "../backtest.ts";
import { changesSignal } from "../baselines/baselines.ts";
import { changesBetween, SCALE_IN } from "../baselines/tuning.ts";
import { scoreFor } from "../policy.ts";
import type { SloChoice, SloResult } from "../slo.ts";
import { SLOWER_BY } from "../stress.ts";
import { isClearlyLater, NEGLIGIBLE_LATENESS, WORTHWHILE_GAIN } from "../verdict.ts";
import { buildAdvice, formatChanges } from "./advice.ts";
import { firmingFlag, restsOn } from "./basis.ts";
import {
  type CostScale,
  computeFigures,
  costScale,
  type Figures,
  getResult,
  monthly,
  type ReportOptions,
} from "./month.ts";
import { boundSaving, splitAdvice } from "./saving.ts";

/** The report warns when more than this share of the scored history is missing, and so interpolated. */
const WORRYING_GAPS = 0.1;
/** The report mentions a cron schedule that gets at least this share of forewarm's gain. */
const NOTABLE_CRON_SHARE = 0.5;

/** The first screen, which the page, the terminal and the JSON all give. */
export interface BacktestSummary extends Figures {
  /** What to do, and what it comes to. */
  headline: string;
  /** The sentences that support and qualify it. */
  details: string[];
  restsOn: string;
  /** What "late" and "a month" mean. */
  terms: string;
}

function changesTo({ settings: configured, kind }: Backtest, settings: Settings): string {
  return formatChanges(changesBetween(configured, settings, kind));
}

const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** The one figure with its range, and what becomes of late requests. */
function outcome(backtest: Backtest, figures: Figures, cost: CostScale): string {
  const { now, after } = figures;
  const amount = (hours: number): string => cost.format(Math.abs(hours) * cost.perHour);
  const saved = now.monthlyHours - after.monthlyHours;
  const [low, high] = boundSaving(backtest, figures);
  const range =
    low < 0 && high > 0
      ? `between ${amount(low)} more and ${amount(high)} less`
      : `range ${(saved < 0 ? [high, low] : [low, high]).map(amount).join(" to ")}`;
  const figure = `${cost.describe(Math.abs(saved) * cost.perHour)} a month`;
  const [before, then] = [now, after].map(({ lateShare }) => formatShare(lateShare));
  const isLater = after.lateShare > now.lateShare;
  const late =
    before === then
      ? `and late requests stay at ${before}`
      : isLater
        ? `but late requests rise from ${before} to ${then}`
        : `${saved < 0 ? "to cut late requests" : "and late requests fall"} from ${before} to ${then}`;
  const rival = now.policy === "keda-tuned" ? "a well-tuned KEDA" : backtest.active && "KEDA alone";
  const subject = rival ? `Against ${rival}, that` : "That";
  return `${subject} ${saved < 0 ? `costs ${figure} more` : `saves ${figure}`} (${range}), ${late}.`;
}

const SLOWER = `replicas that are ${formatShare(SLOWER_BY)} slower`;

/** The limit on tokens, where the simulator can tell who misses it. */
function tokenLimit({ tokenTime, maxTokenTime }: Settings): string | undefined {
  return tokenTime === undefined || maxTokenTime === undefined ? undefined : formatTokenTime(maxTokenTime);
}

function sloGoal(settings: Settings, { lateShare }: SloResult): string {
  const tokens = tokenLimit(settings) ? ` and ${tokenLimit(settings)} a token` : "";
  return `${Number((100 - lateShare * 100).toFixed(6))}% of requests within ${formatDuration(settings.maxWait)}${tokens}`;
}

function whyNoHelp(backtest: Backtest): string {
  const { policies, expected, verdict } = backtest;
  if (policies[verdict.baseline].lateShare <= NEGLIGIBLE_LATENESS) return "KEDA alone already serves it in time";
  if (expected.p50.every(Number.isNaN)) return "there is too little history to forecast from";
  return `it ${whyNotForewarm(backtest)}`;
}

function whyNotForewarm({ policies, verdict: { gain, forewarm, baseline } }: Backtest): string {
  if (isClearlyLater(policies[forewarm], policies[baseline]))
    return `would make more requests late than ${baseline === "keda" ? "KEDA alone" : "a well-tuned KEDA"}`;
  if (gain >= WORTHWHILE_GAIN) return `would do worse than today with ${SLOWER}, or with floors one lower`;
  const verb = gain <= -WORTHWHILE_GAIN ? "does worse than" : `gains under ${formatShare(WORTHWHILE_GAIN)} on`;
  return `${verb} a well-tuned KEDA, counting cost and lateness together`;
}

function writeHeadline(backtest: Backtest, figures: Figures, cost: CostScale): string {
  const { settings, policies, slo, active, peakReplicas } = backtest;
  const advised = figures.advised && policies[figures.advised]?.settings;
  const changes = advised ? changesTo(backtest, advised) : "";
  const goal = slo ? sloGoal(settings, slo) : "";
  const advise = (action: string): string =>
    `${capitalised(slo ? `to serve ${goal}, ${action}` : action)}. ${outcome(backtest, figures, cost)}`;
  const dial = advised && advised.lateCost !== settings.lateCost ? ` at late-cost ${advised.lateCost}` : "";
  const andSet = changes && `, and set ${changes}`;
  const switchOn = `${active ? "keep" : "switch"} forewarm on${dial}${andSet}`;
  const leave = active ? "Set forewarm back to observe" : "Leave the scaling to KEDA";
  const usable = countUsableReplicas(settings.scaling);

  switch (figures.action) {
    case "activate":
      return advise(switchOn);
    case "prepare":
      return advise(`${backtest.lacksDemand ? `add ${PREFIX}demand` : "mend the manifest"}, then ${switchOn}`);
    case "observe":
      return advise("try forewarm in observe mode, and run this again with your manifest");
    case "tune":
      return advise(`set KEDA's ${changes}`);
    case "change-signal":
      return advise(`change KEDA's trigger to count the requests that wait or run${andSet}`);
    case "schedule":
      return advise(`give KEDA a cron schedule${andSet}`);
    case "none":
      return slo
        ? `${leave}, which serves ${goal}.`
        : `${leave}. forewarm will not help this workload: ${whyNoHelp(backtest)}.`;
    case "describe-trigger":
      return (
        `Say what each trigger measures in ${PREFIX}signals, or give ${firmingFlag(backtest)}. ` +
        "A trigger cannot be simulated, so how well KEDA serves this load today is not known."
      );
    case "raise-maximum":
      return (
        `${usable < settings.scaling.maxReplicas ? "Add partitions" : "Raise maxReplicaCount"}, or check the throughput. ` +
        `The peak needs ${peakReplicas} replicas, and even with all ${usable} always on, ${formatShare(policies.static.lateShare)} of requests are late.`
      );
    case "relax-slo":
      return `Relax the SLO, or add capacity. No setting that was tried serves ${goal} on all of these days, with room for ${SLOWER}.`;
    case "correct-settings":
      return `Correct the settings before you trust this backtest. It does not reproduce the ${backtest.check?.agrees === false ? "replicas that really ran" : "latency that was recorded"}.`;
  }
}

function aboutSlo({ settings }: Backtest, slo: SloResult, cost: CostScale): string[] {
  const describe = (name: SloResult["advised"]): string =>
    name === "keda"
      ? `KEDA alone${changesSignal(settings, slo.keda.settings) ? " on another signal" : ""}`
      : `forewarm at late-cost ${slo.forewarm.settings.lateCost}`;
  const result = ({ earlier, later }: SloChoice): string =>
    `served ${formatInTime(earlier.lateShare)} in time on the earlier ${formatDuration(rangeLength(slo.earlier))} and ` +
    `${formatInTime(later.lateShare)} on the later ${formatDuration(rangeLength(slo.later))}`;
  const advised = slo[slo.advised];
  if (!slo.held) return [`The nearest, ${describe(slo.advised)}, ${result(advised)}, so it is not offered.`];
  const otherName = slo.advised === "keda" ? "forewarm" : "keda";
  const other = slo[otherName];
  const bill = cost.describe(cost.of({ billedHours: other.earlier.billedHours + other.later.billedHours }));
  return [
    advised.secondChoice
      ? `The advised setting ${result(advised)}. A cheaper setting met the SLO only on the earlier days, so no days were left to check this one on.`
      : `The advised setting was the cheapest to meet the SLO on the earlier days, and it ${result(advised)}.`,
    other.held
      ? `${describe(otherName)} meets it too, for ${bill} a month.`
      : `No setting tried for ${otherName === "keda" ? "KEDA alone" : "forewarm"} serves ${sloGoal(settings, slo)}.`,
  ];
}

/** How many late requests the advice prevents, when it costs more. */
function priceOfPunctuality(backtest: Backtest, { advised, now, after }: Figures, cost: CostScale): string[] {
  const requests = monthly(backtest, sum(backtest.load) * readFleet(backtest.settings).requestRate * MINUTE);
  const spared = Math.round(requests * (now.lateShare - after.lateShare));
  if (!advised || after.monthlyHours <= now.monthlyHours || spared <= 0) return [];
  const extra = cost.describe((after.monthlyHours - now.monthlyHours) * cost.perHour);
  return [`The extra ${extra} a month keeps about ${formatNumber(spared)} requests from being late.`];
}

/** How late the advised policy would be under each stress. */
function aboutStress({ policies }: Backtest, { advised }: Figures): string[] {
  const { slower, lowerFloor } = (advised && policies[advised]?.stressed) ?? {};
  const lower = lowerFloor ? `, and with floors one lower, ${formatShare(lowerFloor.lateShare)}` : "";
  return slower ? [`With ${SLOWER}, ${formatShare(slower.lateShare)} of requests would be late${lower}.`] : [];
}

/** What can be had with no floors: from the advice's own changes, and from the settings that suit KEDA alone best. */
function aboutFloors(backtest: Backtest, figures: Figures, cost: CostScale): string[] {
  const { verdict, policies, load, settings } = backtest;
  const score = scoreFor(load, settings);
  const [tuning = 0, floors = 0] = splitAdvice(backtest, figures).map(({ from, to }) => score(from) - score(to));
  const addsLittle = floors < tuning || verdict.code === "tune-keda";
  const alone = policies["keda-tuned"];
  const changes = verdict.baseline === "keda" && changesTo(backtest, alone.settings);
  const bill = cost.describe(cost.of(alone));
  return [
    ...(addsLittle ? ["Floors add little to what tuning KEDA alone would gain."] : []),
    ...(changes && changes !== changesTo(backtest, getResult(backtest, figures.after.policy).settings)
      ? [`Without forewarm, setting ${changes} comes to ${bill} a month, with ${formatShare(alone.lateShare)} late.`]
      : []),
  ];
}

function aboutOthers(backtest: Backtest, figures: Figures, cost: CostScale): string[] {
  switch (figures.action) {
    case "activate":
    case "prepare":
      return aboutFloors(backtest, figures, cost);
    case "tune":
      return [`None of this needs forewarm, which ${whyNotForewarm(backtest)}.`];
    case "change-signal":
      return ["None of this needs forewarm. Backtest the changed manifest to see whether floors add to it."];
    case "schedule":
      return ["None of this needs forewarm, but a schedule holds only while the pattern does, and nothing warns you."];
    default:
      return [];
  }
}

/** Why advice that makes clearly more requests late is given. */
function aboutLateness({ settings, slo }: Backtest, { advised, now, after }: Figures): string[] {
  if (!advised || !isClearlyLater(after, now)) return [];
  const why = slo
    ? "your SLO allows it"
    : `your late-cost of ${settings.lateCost} is below the default of ${DEFAULT_SETTINGS.lateCost}`;
  return [`Clearly more requests would be late than now. This is advised only because ${why}.`];
}

function aboutMonth({ monthlyPeak, settings: { timezone } }: Backtest): string[] {
  if (!monthlyPeak) return [];
  return [
    `Demand peaks on ${monthlyPeak.pattern}. The next such peak is due at ${localDateTime(monthlyPeak.at, timezone)} ${timezone}.`,
  ];
}

/** A simulated KEDA that costs more than a static fleet is suspect until real replicas confirm it. */
export function isDearerThanStatic({ basis, policies }: Backtest): boolean {
  return basis === "configured" && policies.keda.billedHours > policies.static.billedHours * (1 + WORTHWHILE_GAIN);
}

/** What should make a reader trust the verdict less, or look elsewhere. */
function listWarnings(backtest: Backtest, { action }: Figures): string[] {
  const { verdict, training, gapShare, peakReplicas, settings, lacksDemand, refusal } = backtest;
  const { changes } = buildAdvice(backtest);
  const raisedThreshold = changes.find(({ field, from, to }) => to > from && /\.metadata\.|\.target$/.test(field));
  const { maxReplicas } = settings.scaling;
  const cron = verdict.cronShareOfGain;
  const cronGets = cron < 1 ? `gets ${formatShare(cron)} of forewarm's gain` : "does about as well as forewarm";
  return [
    lacksDemand && `The service cannot read this target's demand until ${PREFIX}demand is set.`,
    refusal !== undefined && `The service would not move this floor. ${refusal}.`,
    cron >= NOTABLE_CRON_SHARE &&
      ["activate", "prepare", "observe"].includes(action) &&
      `A cron schedule ${cronGets} here, for as long as the pattern holds.`,
    peakReplicas > maxReplicas &&
      action !== "raise-maximum" &&
      `The peak needs ${peakReplicas} replicas, but maxReplicaCount is ${maxReplicas}.`,
    isDearerThanStatic(backtest) &&
      "KEDA as configured comes out dearer than a static fleet for the peak. Check that with --replicas before you quote a saving.",
    raisedThreshold !== undefined &&
      `A higher ${raisedThreshold.setting} makes KEDA slower to meet a peak that nobody forecast.`,
    changes.includes(SCALE_IN) &&
      "scale-in needs the operator to let forewarm patch pods. It gains less where a node autoscaler already repacks these pods.",
    rangeLength(training) < WEEK && "forewarm had under a week to learn from. A longer history gives a firmer answer.",
    gapShare > WORRYING_GAPS && `${formatShare(gapShare)} of the scored history is missing, so trust this less.`,
  ].filter((warning) => typeof warning === "string");
}

function defineTerms({ settings, scored }: Backtest): string {
  const { maxWait, timeout, firstTokenTime } = settings;
  const waits = firstTokenTime === undefined ? "it waits" : "its first token takes";
  const tokens = tokenLimit(settings) ? `, or its tokens come over ${tokenLimit(settings)} apart on average` : "";
  const leaves = timeout !== undefined && timeout <= maxWait ? ", or its client leaves" : "";
  return (
    `A request is late when ${waits} over ${formatDuration(maxWait)}${tokens}${leaves}. ` +
    `A month is 30 days like the ${formatDuration(rangeLength(scored))} that were scored.`
  );
}

export function summarizeBacktest(backtest: Backtest, options: ReportOptions): BacktestSummary {
  const figures = computeFigures(backtest, options);
  const { slo, basis } = backtest;
  const cost = costScale(backtest, options);
  const support = slo ? aboutSlo(backtest, slo, cost) : aboutOthers(backtest, figures, cost);
  return {
    ...figures,
    headline: writeHeadline(backtest, figures, cost),
    details: [
      ...aboutLateness(backtest, figures),
      ...priceOfPunctuality(backtest, figures, cost),
      ...aboutStress(backtest, figures),
      ...(basis === "contradicted" ? [] : support),
      ...aboutMonth(backtest),
      ...listWarnings(backtest, figures),
    ],
    restsOn: restsOn(backtest, options),
    terms: defineTerms(backtest),
  };
}
