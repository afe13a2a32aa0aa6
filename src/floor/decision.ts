import * as z from "zod";

/** Why a floor is what it is. These codes are public: they appear in events, the API and the command line. */
export const REASONS = [
  // From the forecast and the demand.
  "no-peak",
  "peak-ahead",
  "peak-now",
  "steady-demand",
  "quiet-window",
  "demand-unknown",
  "work-in-flight",
  "buffer",
  "spill-over",
  "reserved-gpus",
  "standing-down",
  "too-little-history",
  "no-demand",
  "no-model",
  "stale-model",
  "throughput-unknown",
  // From the operator and the cluster.
  "hold",
  "forecast-scaled",
  "pool-budget",
  "idle-budget",
  "manual-raise",
  "suspended",
  "paused",
  "set-aside",
  "opted-out",
  "failed",
] as const;

export type Reason = (typeof REASONS)[number];

/** What is expected of the lead window, in arrivals a second. */
const expectationSchema = z.object({
  /** When the most demand is expected. */
  at: z.number(),
  /** The median and the 90th percentile of that most demand. */
  p50: z.number(),
  p90: z.number(),
  /** The same median from the past days alone, whatever demand is doing now. */
  usual: z.number(),
  /** As in "seen on 6 of the last 7 days". */
  evidence: z.string(),
});

export type Expectation = z.infer<typeof expectationSchema>;

/** One thing that changed the desired replicas on its way to the floor. */
const stepSchema = z.object({
  cause: z.enum(["idle-budget", "scale", "hold", "base", "ceiling", "pool", "manual", "pause", "kept", "suspension"]),
  from: z.number(),
  to: z.number(),
});

export type FloorStep = z.infer<typeof stepSchema>;

const decisionSchema = z.object({
  at: z.number(),
  /** A whole number between the base and the ceiling. */
  floor: z.int().nonnegative(),
  /** The replicas wanted warm, before the base and the ceiling are applied. 0 means no pre-warm. */
  wanted: z.int().nonnegative(),
  reason: z.enum(REASONS),
  message: z.string(),
  /** The override that settled the floor, if one did. */
  overrideId: z.string().optional(),
  expected: expectationSchema.optional(),
  /** In order. Absent when the floor is the desired replicas. */
  steps: z.array(stepSchema).readonly().optional(),
});

export type Decision = z.infer<typeof decisionSchema>;
