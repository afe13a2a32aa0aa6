import { unmodelled } from "../../fleet/modelled.ts";
import { isoTime, type TimeRange } from "../../series/time.ts";
import type { Backtest } from "../backtest.ts";
import { changesBetween } from "../baselines/tuning.ts";
import type { Check } from "../basis.ts";
import type { PolicyResult } from "../policy.ts";
import type { SloChoice, SloResult } from "../slo.ts";
import { BOTH, type Both, type WhatIf } from "../what-if/what-if.ts";
import { buildAdvice } from "./advice.ts";
import { listAssumptions } from "./assumptions.ts";
import { formatFlags } from "./basis.ts";
import { firmPrice, monthly, type ReportOptions, toDollars } from "./month.ts";
import { boundSaving, splitAdvice } from "./saving.ts";
import { summarizeBacktest } from "./summary.ts";
import { listChanges, listPolicies } from "./tables.ts";
import { cacheSaving, describeWhatIf } from "./what-if.ts";

const period = ({ from, to }: TimeRange): object => ({ from: isoTime(from), to: isoTime(to) });

function figures(result: PolicyResult, { price }: ReportOptions): object {
  return {
    replicaHours: result.replicaHours,
    billedHours: result.billedHours,
    cost: toDollars(result.billedHours, price),
    lateShare: result.lateShare,
    p95WaitSeconds: result.p95Wait,
    p99WaitSeconds: result.p99Wait,
    coldStarts: result.coldStarts,
  };
}

function verdictJson(backtest: Backtest, options: ReportOptions): object {
  const summary = summarizeBacktest(backtest, options);
  const { code, action, headline, details, restsOn, terms, now, after, monthlySaving } = summary;
  const price = firmPrice(backtest, options);
  const saved = (hours: number): object => ({ monthlyHours: hours, monthlyDollars: toDollars(hours, price) });
  const [low, high] = summary.advised ? boundSaving(backtest, summary).map(saved) : [];
  const split = splitAdvice(backtest, summary).map(({ name, changes, from, to }) => ({
    ...{ name, changes, lateShare: to.lateShare },
    ...saved(monthly(backtest, from.billedHours - to.billedHours)),
  }));
  const { advised, savingAtEqualLateness, kedaLatenessAtEqualCost } = backtest.verdict;
  return {
    ...{ code, action, headline, details, restsOn, terms, now, after, monthlySaving },
    ...{ range: low && { low, high }, split },
    ...{ advised, savingAtEqualLateness, kedaLatenessAtEqualCost },
  };
}

function checkJson({ observedHours, simulatedHours, shapeError, against, fits }: Check): object {
  return {
    ...{ observedHours, simulatedHours, shapeError, against },
    fits: fits.map((fit) => ({
      flags: formatFlags(fit),
      throughput: fit.settings.throughput,
      serviceTimeSeconds: fit.settings.serviceTime,
      coldStartSeconds: fit.settings.coldStart,
      agrees: fit.agrees,
    })),
  };
}

function sloJson({ settings, kind }: Backtest, slo: SloResult): object {
  const choice = ({ settings: chosen, earlier, later, held, secondChoice }: SloChoice): object => ({
    changes: changesBetween(settings, chosen, kind),
    ...{ earlier, later, held, secondChoice },
  });
  return {
    lateShare: slo.lateShare,
    earlier: period(slo.earlier),
    later: period(slo.later),
    advised: slo.advised,
    held: slo.held,
    keda: choice(slo.keda),
    forewarm: { lateCost: slo.forewarm.settings.lateCost, ...choice(slo.forewarm) },
  };
}

function whatIfJson(backtest: Backtest, whatIf: WhatIf, options: ReportOptions): object {
  const { name, range, during, results, usual, recovery, mitigation, modelLoad } = whatIf;
  const rows = (both: Both<PolicyResult>): object[] =>
    BOTH.map((policy) => ({ name: policy, ...figures(both[policy], options), changes: [] }));
  const { premise, conclusion } = describeWhatIf(backtest, whatIf, options);
  return {
    ...{ name, premise, conclusion },
    simulated: period(range),
    during: period(during),
    policies: BOTH.map((policy, index) => ({
      ...rows(results)[index],
      recoverySeconds: recovery?.[policy],
      monthlySaving: cacheSaving(backtest, whatIf, policy, options),
    })),
    usual: rows(usual),
    remedy: mitigation && { setting: mitigation.setting, helps: mitigation.helps, policies: rows(mitigation.results) },
    modelLoad: modelLoad && { seconds: modelLoad.before, cachedSeconds: modelLoad.after, assumed: modelLoad.assumed },
  };
}

/** For a script. This shape is public: a field may be added, but a change of meaning needs a new version. */
export function renderBacktestJson(backtest: Backtest, options: ReportOptions): string {
  const { settings, check, slo, monthlyPeak } = backtest;
  const result = {
    version: 1,
    name: options.name,
    generated: options.generated ?? false,
    training: period(backtest.training),
    scored: period(backtest.scored),
    basis: backtest.basis,
    check: check && checkJson(check),
    lateCheck: backtest.lateCheck && {
      low: backtest.lateCheck.low,
      high: backtest.lateCheck.high,
      agrees: backtest.lateCheck.agrees,
    },
    guesses: backtest.guesses.map(({ flag }) => flag),
    unmodelled: unmodelled(settings),
    verdict: verdictJson(backtest, options),
    policies: listPolicies(backtest).map(([name, each]) => ({
      name,
      ...figures(each, options),
      changes: listChanges(backtest, name, each),
    })),
    dial: backtest.dial.map((each) => ({ lateCost: each.settings.lateCost, ...figures(each, options) })),
    monthlyPeak: monthlyPeak && { pattern: monthlyPeak.pattern, at: isoTime(monthlyPeak.at) },
    slo: slo && sloJson(backtest, slo),
    compared: backtest.compared.map((each) => ({
      name: each.name,
      ...figures(each, options),
      unmodelled: unmodelled(each.settings),
    })),
    whatIf: backtest.whatIf.map((whatIf) => whatIfJson(backtest, whatIf, options)),
    assumptions: listAssumptions(backtest, options),
    ...buildAdvice(backtest, options.price),
  };
  return JSON.stringify(result, (_, value) => value ?? null, 2);
}
