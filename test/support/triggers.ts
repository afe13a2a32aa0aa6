// Settings for a model server: 16 slots of 16 seconds, so a request a second is one replica's worth.
import { DEFAULT_SCALING } from "../../src/target/scaling.ts";
import { DEFAULT_SETTINGS } from "../../src/target/settings.ts";

export const triggerOn = (signal, threshold, rest = {}) => ({
  label: signal,
  type: "prometheus",
  signal,
  reads: signal === "arrivals" ? "gateway" : "pods",
  metricType: "AverageValue",
  aggregation: "sum",
  threshold,
  activation: 0,
  field: "threshold",
  unit: 1,
  window: signal === "arrivals" || signal === "latency" ? 120 : 0,
  ...rest,
});

export const modelServer = (triggers = [triggerOn("waiting", 3)], scaling = {}) => ({
  ...DEFAULT_SETTINGS,
  throughput: 1,
  serviceTime: 16,
  maxWait: 10,
  base: 1,
  scaling: { ...DEFAULT_SCALING, maxReplicas: 40, triggers, ...scaling },
});

/** A request alone takes 8 s, at 20 ms a token. A full batch of 64 is four times as slow, and 50 ms is late. */
export const batchingServer = (triggers, scaling) => ({
  ...modelServer(triggers, scaling),
  throughput: 2,
  serviceTime: 8,
  maxBatch: 64,
  tokenTime: 0.02,
  maxTokenTime: 0.05,
});

/** One rate, for ever. */
export const level = (rate) => ({ start: 0, step: 60, values: Float64Array.of(rate) });
