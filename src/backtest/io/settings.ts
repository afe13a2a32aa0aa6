// What the backtest of one target and that of a fleet both take from the flags and from a target.

import type { Command } from "commander";
import { settingsFromFlags } from "../../cli/io/flags.ts";
import { parseTimeFlag } from "../../cli/io/history-input.ts";
import type { LoadedTarget } from "../../cli/io/target.ts";
import type { HistoryOptions } from "../../history/readings.ts";
import type { TimeRange } from "../../series/time.ts";
import { MAX_REPLICAS } from "../../target/annotations.ts";
import { restingMinimum } from "../../target/minimum.ts";
import type { Scaling } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import { hasDemand, type Target } from "../../target/target.ts";
import type { Facts } from "../facts.ts";
import type { WhatIfName } from "../what-if/names.ts";

export interface Flags extends Pick<HistoryOptions, "dateOrder" | "decimal"> {
  queue?: string;
  target?: string;
  manifest?: string;
  selector?: string;
  from?: string;
  to?: string;
  peakReplicas?: number;
  lateCost?: number;
  coldStart?: unknown;
  queueLength?: number;
  slo?: number;
  price?: number;
  reserved?: ReadonlyMap<string, number>;
  replicas?: string;
  replicasColumn?: string;
  compare?: string[];
  whatIf?: WhatIfName[];
  dial?: boolean;
  report?: string;
  json?: boolean;
  csv?: boolean;
}

/** The target's settings, or the defaults, with the flags laid over them. */
export function applyFlags(
  command: Command,
  target: Target | undefined,
): { settings: Settings; assumedColdStart: boolean } {
  const settings = settingsFromFlags(command, target?.settings);
  const { lateCost = settings.lateCost, coldStart = target?.annotations["cold-start"] } = command.opts<Flags>();
  return { settings: { ...settings, lateCost }, assumedColdStart: coldStart === undefined };
}

export function parseRange(flags: Pick<Flags, "from" | "to">, timezone: string): Partial<TimeRange> {
  const [from, to] = (["from", "to"] as const).map((name) =>
    flags[name] === undefined ? undefined : parseTimeFlag(name, flags[name], timezone),
  );
  return { from, to };
}

/** Each pod is simulated, so a maximum that stands for "no limit" could take hours. */
export const canSimulate = ({ maxReplicas }: Scaling): boolean => maxReplicas >= 1 && maxReplicas <= MAX_REPLICAS;

/** What a backtest must know of a target besides its settings. With no target, KEDA's are assumed. */
export function readFacts(target: LoadedTarget | undefined): Facts {
  if (!target) return { assumed: true };
  const { kind } = target;
  const resting = restingMinimum(target);
  return {
    active: target.annotations.mode === "active",
    minimum: resting === target.minimum.base ? undefined : resting,
    lacksDemand: !hasDemand(target),
    refusal: target.refusal,
    kind: {
      name: kind.name,
      minimumField: ["spec", ...kind.minimum.path].join("."),
      leastMinimum: target.minimum.least,
      behaviorField: target.behaviorField,
      hasTriggers: kind.apiVersion.startsWith("keda.sh/"),
      ignoresDeletionCost: target.workload.kind !== "Deployment",
      caveat: kind.caveat,
    },
  };
}
