// What the records of a running target add to its settings, and the evidence that its backtest is checked against.
import type { Command } from "commander";
import { learnTarget } from "../../calibrate/learn/learn.ts";
import { applyLearned, NOTHING_LEARNED, type SettingOrigin } from "../../calibrate/learn/learned.ts";
import { learnWorker } from "../../calibrate/learn/worker.ts";
import { annotationsFromFlags } from "../../cli/io/flags.ts";
import { prometheusServers } from "../../cli/io/live-demand.ts";
import { chooseServer } from "../../demand/io/prometheus/servers.ts";
import { boundQueueLateness } from "../../demand/lateness.ts";
import { type Series, seriesEnd } from "../../series/series.ts";
import type { TimeRange } from "../../series/time.ts";
import { DEFAULT_SERVER, isQueue } from "../../target/metrics/source.ts";
import type { Pod } from "../../target/pod.ts";
import type { Settings } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import { errorMessage } from "../../text/failure.ts";
import { formatList, formatNumber } from "../../text/format.ts";
import type { BacktestOptions } from "../backtest.ts";
import { connectTo, type LiveSource } from "./live.ts";
import { fetchReplicas } from "./replicas.ts";

interface Measuring extends Pick<LiveSource, "source"> {
  target: Target;
  /** With the annotations and the flags, both of which win over what is measured. */
  settings: Settings;
  history: Series;
  scored: TimeRange;
  listPods: () => Promise<readonly Pod[] | undefined>;
}

export interface Measured
  extends Pick<BacktestOptions, "lateShare" | "measured" | "isLowerBound" | "assumedColdStart"> {
  settings: Settings;
  notes: string[];
}

const NO_WORKER = "The replica was not learned: that takes a record of completions, work in flight and ready replicas.";

function describeOrigins(origins: readonly SettingOrigin[]): string[] {
  const measured = origins
    .filter(({ origin }) => origin === "measured")
    .map(({ name, value, range, lowerBound }) => {
      const spread = name === "throughput" && range?.high && !lowerBound;
      const bounds = spread ? ` (${formatNumber(range.low)} to ${formatNumber(range.high ?? 0)})` : "";
      return `${name} ${lowerBound ? "at least " : ""}${value}${bounds}`;
    });
  return [
    ...(measured.length > 0 ? [`Measured: ${formatList(measured)}.`] : []),
    ...origins.flatMap(({ name, value, origin, from, contradictedBy }) => {
      if (contradictedBy) return `Its ${name} is given as ${value}, but was measured as ${contradictedBy}.`;
      return origin === "assumed" && name.startsWith("max-") && value ? `Its ${name} is ${value}, from ${from}.` : [];
    }),
  ];
}

/** A read that fails is a note, and what is annotated still serves. */
export async function measureTarget(command: Command, input: Measuring): Promise<Measured> {
  const { target, source, history, scored } = input;
  // Where the demand is in CloudWatch, Prometheus may still remember how the pods started.
  const other = { kind: "prometheus", server: DEFAULT_SERVER, tenant: target.namespace, query: "" } as const;
  const recorded = "server" in source || !chooseServer(prometheusServers(), other).chosen ? source : other;
  const demand = await connectTo(command, recorded);
  const notes: string[] = [];
  const ifReadable = <T>(what: string, read: Promise<T> | undefined): Promise<T | undefined> | undefined =>
    read?.catch((error) => void notes.push(`Its ${what} cannot be read: ${errorMessage(error)}.`));
  const annotations = { ...target.annotations, ...annotationsFromFlags(command) };

  const pods = await ifReadable("pods", input.listPods());
  const range = { from: history.start, to: seriesEnd(history) };
  const [learning, queue] = await Promise.all([
    ifReadable("pods' history", learnTarget(demand, { target, source: recorded, range, pods })),
    isQueue(source) ? ifReadable("queue's history", demand.queueHistory(source, scored)) : undefined,
  ]);
  let learned = learning?.learned ?? NOTHING_LEARNED;
  if (isQueue(source)) {
    const isGiven = annotations.throughput !== undefined && annotations["service-time"] !== undefined;
    const ready = queue && !isGiven ? await fetchReplicas(command, target, scored, "ready") : undefined;
    const worker = queue && ready ? learnWorker(queue, ready) : {};
    learned = {
      ...learned,
      settings: { ...learned.settings, ...worker },
      warnings: worker.throughput ? [] : [NO_WORKER],
    };
  }
  const { settings, origins } = applyLearned({ settings: input.settings, annotations }, learned);
  const lateShare = queue
    ? boundQueueLateness(queue, settings.maxWait)
    : await ifReadable("latency", learning?.servers && demand.lateShare(learning.servers, scored, settings));
  const find = (name: SettingOrigin["name"]): SettingOrigin | undefined => origins.find((each) => each.name === name);
  const warnings = find("throughput")?.origin === "annotated" && !learning?.curve ? [] : learned.warnings;
  return {
    settings: { ...settings, modelLoad: settings.modelLoad && Math.min(settings.modelLoad, settings.coldStart) },
    lateShare,
    measured: origins.filter(({ origin }) => origin === "measured").map(({ name }) => name),
    isLowerBound: find("throughput")?.lowerBound,
    assumedColdStart: find("cold-start")?.origin === "assumed",
    notes: [...notes, ...warnings, ...(settings.throughput === undefined ? [] : describeOrigins(origins))],
  };
}
