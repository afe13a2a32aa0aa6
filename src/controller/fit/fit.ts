import { type Learned, learnedSchema } from "../../calibrate/learn/learned.ts";
import { applyMeasurements } from "../../calibrate/live/measure.ts";
import { relearn } from "../../calibrate/live/relearn.ts";
import { explainNoDemand, explainShortRetention, readArrivals, visibleRange } from "../../demand/arrivals.ts";
import { HISTORY_SPAN } from "../../floor/fit/fit.ts";
import { describeFleet, isSameFleet } from "../../floor/fit/fleet-change.ts";
import { updateSummary } from "../../floor/fit/hourly-summary.ts";
import { listModelWarnings } from "../../floor/fit/model.ts";
import { type Fit, getFit, putFit } from "../../floor/fit/store.ts";
import { listExclusions, type Override } from "../../floor/override.ts";
import { getOverrides } from "../../overrides/store.ts";
import { without } from "../../series/series.ts";
import { InvalidTarget } from "../../target/annotations.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import type { DemandSource } from "../../target/metrics/source.ts";
import { isOptedIn, readTarget } from "../../target/read-target.ts";
import type { Settings } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import { findConfinedSource } from "../confine.ts";
import type { OperatorConfig, Ports } from "../ports.ts";
import { getControllerState } from "../state-store.ts";
import { readWorkload } from "../workload.ts";
import { type Computations, IN_PROCESS } from "./computations.ts";
import { keepSavings } from "./savings.ts";

type FitPorts = Omit<Ports, "fits"> & { compute?: Computations };

/** The inputs whose change makes a fit out of date. Measurements drift, so it counts only whether a throughput is known. */
export function fitIdentity(
  target: Target,
  source: DemandSource,
  { throughput }: Settings,
  overrides: readonly Override[],
): Pick<Fit, "source" | "inputs"> {
  return {
    source: JSON.stringify(source),
    inputs: JSON.stringify([target.settings, throughput !== undefined, listExclusions(overrides)]),
  };
}

/** What a fit learned of the pods. It is dropped when the source of demand changes, since the pods may then differ. */
export function openLearned(stored: Fit | undefined, source: DemandSource | undefined): Learned | undefined {
  return stored?.learned && stored.source === JSON.stringify(source)
    ? learnedSchema.safeParse(stored.learned).data
    : undefined;
}

async function fitObject(
  ports: FitPorts,
  { metricDelay, grants, timezone }: OperatorConfig,
  object: TargetObject,
): Promise<void> {
  const { cluster, demand, table, clock, log, compute = IN_PROCESS } = ports;
  const now = clock.now();
  const workload = await readWorkload(cluster, object);
  const target = readTarget(object, workload, timezone);
  const { source, withheld } = (await findConfinedSource(ports, { object, target, workload, grants })) ?? {};
  if (!source || withheld) return;
  const [saved, overrides, stored] = await Promise.all([
    getControllerState(table, object),
    getOverrides(table, target.id),
    getFit(table, target.id),
  ]);
  const { measurements } = saved;
  const range = visibleRange(HISTORY_SPAN, metricDelay, now);
  const arrivals = await readArrivals(demand, source, range, measurements);
  const known = openLearned(stored, source);
  const learned =
    "server" in source ? await relearn(demand, { target, source, range }, measurements, known) : undefined;

  const settings = { ...applyMeasurements(target, measurements, learned, now).settings, metricDelay };
  const identity = fitIdentity(target, source, settings, overrides);
  const fleet = describeFleet(settings);
  const isAlike =
    stored?.source === identity.source && stored.inputs === identity.inputs && isSameFleet(stored.fleet, fleet);
  const previous = isAlike ? stored.model : undefined;
  const excluded = listExclusions(overrides);
  const update = { id: target.id, source: identity.source, arrivals, excluded, settings, now };
  const summary = await updateSummary(table, update, (error) =>
    log.warn("The hourly summary could not be stored", { target: target.id, error: errorMessage(error) }),
  );
  const { model, plan } = await compute.fit({
    history: without(arrivals, excluded),
    summary,
    now,
    settings,
    previous,
  });
  await putFit(table, target.id, {
    version: 1,
    ...identity,
    learned,
    fleet: isAlike ? (stored.fleet ?? fleet) : fleet,
    model,
    plan,
    warning: explainNoDemand(source, arrivals) ?? explainShortRetention(source, arrivals),
  });
  for (const warning of listModelWarnings(model)) log.warn(warning, { target: target.id });
}

/** Fits one target's model to its history, and stores it. Throws when another try could succeed. */
export async function fit(ports: FitPorts, config: OperatorConfig, id: TargetId): Promise<void> {
  const { cluster, publisher, clock, log } = ports;
  let errors = 0;
  try {
    const object = await cluster.object(id);
    if (!object || !isOptedIn(object)) return;
    await fitObject(ports, config, object);
  } catch (error) {
    // The tick reports an invalid target, and a retry would fail again.
    if (error instanceof InvalidTarget) return;
    errors = 1;
    throw error;
  } finally {
    await keepSavings(ports, id).catch((error) =>
      log.warn("Savings could not be totalled", { target: id, error: errorMessage(error) }),
    );
    await publisher
      .metrics([{ name: "FitErrors", value: errors, at: clock.now() }])
      .catch((error) => log.warn("FitErrors could not be published", { target: id, error: errorMessage(error) }));
  }
}
