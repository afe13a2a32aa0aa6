// What a ranking's codes mean, and its table of the GPUs in use.

import type { TextTable } from "../../text/document.ts";
import { counted, formatNumber } from "../../text/format.ts";
import type { Basis } from "../basis.ts";
import type { VerdictCode } from "../verdict.ts";
import type { Action } from "./month.ts";
import type { PoolUse } from "./pools.ts";
import type { Ranking } from "./ranking.ts";

const ADVICE: Record<Action, string> = {
  activate: "switch forewarm on",
  prepare: "forewarm would help, once the manifest has the change that the target's report gives",
  observe: "try forewarm in observe mode, since the trigger is a guess",
  tune: "change KEDA's settings; floors add little to that",
  "change-signal": "scale on the requests that wait or run",
  schedule: "give KEDA a cron schedule",
  none: "change nothing",
  "raise-maximum": "raise maxReplicaCount, which is too low for the peak",
  "describe-trigger": "say what the trigger measures in forewarm.dev/signals, and run this again",
  "relax-slo": "relax the SLO or add capacity, since no setting met it",
  "correct-settings": "correct the settings, and run this again",
};

const VERDICTS: Record<VerdictCode, string> = {
  helps: "floors gain on a well-tuned KEDA",
  "tune-keda": "most of the gain needs only a change to KEDA",
  "no-help": "nothing that was tried gains",
  "over-capacity": "requests are late even with the most replicas always on",
};

const BASES: Record<Basis, string> = {
  checked: "the simulation matches the replicas that really ran",
  configured: "it rests on the manifest, and was not compared with real replicas",
  assumed: "it rests on a guess, so no dollars are given",
  contradicted: "the simulation does not match the replicas that ran, so no dollars are given",
};

/** One line for each code that the table shows. */
export function explainCodes({ targets }: Ranking): string[] {
  const lines = [
    ...targets.map(({ action }) => `Advice ${action}: ${ADVICE[action]}.`),
    ...targets
      .filter(({ basis }) => basis !== "contradicted")
      .map(({ verdict }) => `Verdict ${verdict}: ${VERDICTS[verdict]}.`),
    ...targets.map(({ basis }) => `Basis ${basis}: ${BASES[basis]}.`),
  ];
  return [...new Set(lines)];
}

const LEVELS: Record<keyof PoolUse["now"], string> = {
  all: "All the time",
  threeQuarters: "Three quarters of the time",
  half: "Half of the time",
  quarter: "A quarter of the time",
  peak: "At the peak",
};

export function describeGpus(
  use: PoolUse,
  pools: readonly PoolUse[],
): { heading: string; notes: string[]; table: TextTable } {
  const { pool, targets, reserved, uncounted, doubtful, missing, now, after } = use;
  const place = pool === undefined ? (pools.length > 1 ? " in no pool" : "") : ` in the pool ${pool}`;
  const rows = (Object.keys(LEVELS) as (keyof typeof LEVELS)[]).map((name) => ({
    cells: [LEVELS[name], formatNumber(now[name]), formatNumber(after[name])],
  }));
  return {
    heading: `GPUs in use by ${counted(targets, "target")}${place}`,
    table: { header: ["At least this many", "Now", "After"], rows },
    notes: [
      doubtful > 0 &&
        `These counts may be far off, because they include ${counted(doubtful, "target")} whose basis is assumed or contradicted.`,
      reserved > 0 && `Only hours above the reserved ${counted(reserved, "GPU")} count as saved.`,
      uncounted > 0 &&
        `A replica is taken as one GPU for ${counted(uncounted, "target")} whose workload was not found.`,
      missing > 0 && `The histories cover different times, so each minute lacks ${counted(missing, "target")}.`,
    ].filter((note) => note !== false),
  };
}
