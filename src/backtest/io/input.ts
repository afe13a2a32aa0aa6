import type { Command } from "commander";
import { blaming, UsageError, warn } from "../../cli/io/errors.ts";
import { type LoadedTarget, loadTarget, loadTargetHistory } from "../../cli/io/target.ts";
import { resampleRates } from "../../fleet/requests/arrivals.ts";
import { offeredLoad } from "../../floor/load.ts";
import { type Series, seriesEnd } from "../../series/series.ts";
import { highest } from "../../series/statistics.ts";
import { MINUTE, type TimeRange } from "../../series/time.ts";
import { MAX_REPLICAS } from "../../target/annotations.ts";
import type { DemandSource } from "../../target/metrics/source.ts";
import type { Pod } from "../../target/pod.ts";
import { QUEUE_TRIGGER } from "../../target/scaling.ts";
import type { Settings } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import { formatNumber } from "../../text/format.ts";
import { inputName } from "../../text/input.ts";
import type { BacktestOptions } from "../backtest.ts";
import { choosePeriods } from "../periods.ts";
import { readOthers, readReplicas } from "./evidence.ts";
import type { Measured } from "./measure.ts";
import { applyFlags, canSimulate, type Flags, parseRange, readFacts } from "./settings.ts";

export interface BacktestInput {
  name: string;
  history: Series;
  settings: Settings;
  scored: TimeRange;
  options: BacktestOptions;
  /** Dollars a replica-hour. */
  price: number | undefined;
}

const NO_THROUGHPUT = `the throughput of a replica is not known. Give one of:
  --throughput N      messages a second for one warm replica: those it works on at once, over the seconds each takes.
                      Or, during a backlog, the queue's NumberOfMessagesDeleted a second over the ready replicas.
  --peak-replicas N   the replicas that the highest peak in this history keeps busy`;

function throughputForPeak(history: Series, settings: Settings, replicas: number): number {
  const load = offeredLoad(history, { ...settings, throughput: undefined });
  const rates = resampleRates(load, { from: history.start, to: seriesEnd(history) }, Math.max(MINUTE, history.step));
  const peak = highest(rates);
  if (peak === 0) throw new UsageError("--peak-replicas needs a peak, but the history holds no demand");
  console.error(
    `The highest peak is ${formatNumber(peak)} messages a second, so one replica of ${replicas} serves ` +
      `${formatNumber(peak / replicas)}.`,
  );
  return peak / replicas;
}

function checkThroughput({ settings, notes }: Measured, { peakReplicas }: Flags): void {
  if (settings.throughput !== undefined || peakReplicas !== undefined) return;
  throw new UsageError([NO_THROUGHPUT, ...notes].join("\n"));
}

function checkSettings(settings: Settings): void {
  if (!canSimulate(settings.scaling)) {
    throw new UsageError(
      `the maximum is ${settings.scaling.maxReplicas} replicas; set --max-replicas from 1 to ${MAX_REPLICAS}`,
    );
  }
  if ((settings.modelLoad ?? 0) > settings.coldStart) {
    throw new UsageError("--model-load is a part of the cold start, so it cannot be longer. See --cold-start");
  }
}

/** Warns of each default that the advice depends on and that the user did not give. */
function warnOfGuesses(command: Command, target: Target | undefined, { serviceTime }: Settings): void {
  if (!target && command.getOptionValue("queueLength") === undefined) {
    warn(`assuming KEDA's default queueLength of ${QUEUE_TRIGGER.threshold}; see --manifest.`);
  }
  if (serviceTime === undefined) warn("assuming that a replica takes one message at a time; see --service-time.");
}

async function loadNamedHistory(
  file: string | undefined,
  command: Command,
  target: LoadedTarget | undefined,
  { metricDelay }: Settings,
): Promise<{ name: string; series: Series; source?: DemandSource }> {
  if (file !== undefined) return loadTargetHistory(target, file, command);
  const { loadLiveHistory, sourceOfQueue, sourceOfTarget } = await import("./live.ts");
  const { queue } = command.opts<Flags>();
  const live = target && queue === undefined ? await sourceOfTarget(command, target) : sourceOfQueue(queue ?? "");
  return { ...live, series: await loadLiveHistory(command, live, metricDelay) };
}

/** The history, and the settings: the defaults, then the ScaledObject's, then the flags. */
export async function loadBacktestInput(file: string | undefined, command: Command): Promise<BacktestInput> {
  const flags = command.opts<Flags>();
  if ((file ?? flags.queue ?? flags.target) === undefined) {
    throw new UsageError("name a history: a FILE, --queue URL or --target NAMESPACE/NAME");
  }
  if (file !== undefined && flags.queue !== undefined) throw new UsageError("give a FILE or --queue, but not both");

  const target = await loadTarget(command);
  const given = { ...applyFlags(command, target), notes: [] };
  const canMeasure = target && (file ?? flags.queue ?? flags.peakReplicas) === undefined;
  if (!canMeasure) checkThroughput(given, flags);
  checkSettings(given.settings);
  const { from, to } = parseRange(flags, given.settings.timezone);
  if (from !== undefined && to !== undefined && from >= to) throw new UsageError("--from must be before --to");

  const { name, series: history, source } = await loadNamedHistory(file, command, target, given.settings);
  const { scored } = choosePeriods(history, { from, to });
  const isInCluster = flags.manifest === undefined;
  let measured: Measured = given;
  if (canMeasure && source) {
    const listPods = async (): Promise<Pod[]> =>
      isInCluster ? (await import("./replicas.ts")).fetchPods(command, target) : [];
    const input = { target, source, settings: given.settings, history, scored, listPods };
    measured = await (await import("./measure.ts")).measureTarget(command, input);
    checkThroughput(measured, flags);
  }
  const { settings, ...facts } = measured;
  const throughput = flags.peakReplicas
    ? throughputForPeak(history, settings, flags.peakReplicas)
    : settings.throughput;
  warnOfGuesses(command, target, settings);
  const compare = await readOthers(flags.compare ?? []);
  // A manifest with a history file need not describe anything that runs, so no replicas are fetched for it.
  const running = isInCluster || file === undefined ? target : undefined;
  const { replicas: replicasFile } = flags;
  const replicas =
    replicasFile === undefined
      ? running && (await (await import("./replicas.ts")).fetchReplicas(command, running, scored))
      : await blaming(`--replicas ${inputName(replicasFile)}`, () =>
          readReplicas(replicasFile, flags, settings.timezone),
        );
  const whatIf = [...new Set(flags.whatIf)];
  const canMeasureLoad = target && isInCluster && whatIf.includes("cached-weights");
  const modelLoad =
    settings.modelLoad ??
    (canMeasureLoad ? await (await import("./replicas.ts")).measureModelLoad(command, target) : undefined);
  const assumedTrigger = !target && flags.queueLength === undefined;
  return {
    name: target?.id ?? name,
    history,
    settings: { ...settings, throughput, modelLoad },
    scored,
    options: {
      from,
      to,
      ...readFacts(target),
      assumedTrigger,
      ...facts,
      compare,
      replicas,
      whatIf,
      slo: flags.slo,
    },
    price: flags.price ?? target?.annotations.price,
  };
}
