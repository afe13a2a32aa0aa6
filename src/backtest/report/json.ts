import { unmodelled } from "../../fleet/modelled.ts";
import { isoTime, type TimeRange } from "../../series/time.ts";
import type { Backtest } from "../backtest.ts";
import { changesBetween } from "../baselines/tuning.ts";
import type { Check } from "../basis.ts";
import type { PolicyResult } from "../policy.ts";
import type { SloChoice, SloResult } from "../slo.ts";
import { BOTH, type Both, type Rehearsal } from "../what-if/what-if.ts";
import { adviceOf } from "./advice.ts";
import { assumptionsOf } from "./assumptions.ts";
import { flagsOf } from "./basis.ts";
import type { ReportOptions } from "./month.ts";
import { summaryOf } from "./summary.ts";
import { changesOf, policiesOf } from "./tables.ts";
import { cacheSaving, rehearsalText } from "./what-if.ts";

const period = ({ from, to }: TimeRange): object => ({ from: isoTime(from), to: isoTime(to) });

function figures(result: PolicyResult, { price }: ReportOptions): object {
  return {
    replicaHours: result.replicaHours,
    billedHours: result.billedHours,
    cost: price === undefined ? undefined : result.billedHours * price,
    lateShare: result.lateShare,
    p95WaitSeconds: result.p95Wait,
    p99WaitSeconds: result.p99Wait,
    coldStarts: result.coldStarts,
  };
}

function verdictJson(backtest: Backtest, options: ReportOptions): object {
  const { code, action, headline, details, restsOn, terms, now, after, monthlySaving } = summaryOf(backtest, options);
  const { advised, savingAtEqualLateness, kedaLatenessAtEqualCost } = backtest.verdict;
  return {
    ...{ code, action, headline, details, restsOn, terms, now, after, monthlySaving },
    ...{ advised, savingAtEqualLateness, kedaLatenessAtEqualCost },
  };
}

function checkJson({ observedHours, simulatedHours, shapeError, against, fits }: Check): object {
  return {
    ...{ observedHours, simulatedHours, shapeError, against },
    fits: fits.map((fit) => ({
      flags: flagsOf(fit),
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

function rehearsalJson(backtest: Backtest, rehearsal: Rehearsal, options: ReportOptions): object {
  const { name, range, during, results, usual, recovery, remedy, modelLoad } = rehearsal;
  const rows = (both: Both<PolicyResult>): object[] =>
    BOTH.map((policy) => ({ name: policy, ...figures(both[policy], options), changes: [] }));
  const { premise, conclusion } = rehearsalText(backtest, rehearsal, options);
  return {
    ...{ name, premise, conclusion },
    simulated: period(range),
    during: period(during),
    policies: BOTH.map((policy, index) => ({
      ...rows(results)[index],
      recoverySeconds: recovery?.[policy],
      monthlySaving: cacheSaving(backtest, rehearsal, policy, options),
    })),
    usual: rows(usual),
    remedy: remedy && { setting: remedy.setting, helps: remedy.helps, policies: rows(remedy.results) },
    modelLoad: modelLoad && { seconds: modelLoad.before, cachedSeconds: modelLoad.after, assumed: modelLoad.assumed },
  };
}

/** For a script. This shape is public: a field may be added, but a change of meaning needs a new version. */
export function renderBacktestJson(backtest: Backtest, options: ReportOptions): string {
  const { settings, check, slo } = backtest;
  const result = {
    version: 1,
    name: options.name,
    generated: options.generated ?? false,
    training: period(backtest.training),
    scored: period(backtest.scored),
    basis: backtest.basis,
    check: check && checkJson(check),
    unmodelled: unmodelled(settings),
    verdict: verdictJson(backtest, options),
    policies: policiesOf(backtest).map(([name, each]) => ({
      name,
      ...figures(each, options),
      changes: changesOf(backtest, name, each),
    })),
    dial: backtest.dial.map((each) => ({ lateCost: each.settings.lateCost, ...figures(each, options) })),
    slo: slo && sloJson(backtest, slo),
    compared: backtest.compared.map((each) => ({
      name: each.name,
      ...figures(each, options),
      unmodelled: unmodelled(each.settings),
    })),
    whatIf: backtest.whatIf.map((rehearsal) => rehearsalJson(backtest, rehearsal, options)),
    assumptions: assumptionsOf(backtest, options),
    ...adviceOf(backtest, options.price),
  };
  return JSON.stringify(result, (_, value) => value ?? null, 2);
}
