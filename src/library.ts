// The pure core, for programs of your own: no I/O, no SDK and no clock. docs/library.md has an example.

export { type ReplayInput, replay } from "./backtest/replay.ts";
export type { Decision, Expectation, Reason } from "./model/decision.ts";
export { DEFAULT_SCALING, type Scaling } from "./model/scaling.ts";
export { DEFAULT_SETTINGS, type Settings } from "./model/settings.ts";
export { type DecideInput, decide, type Memory } from "./plan/decide.ts";
export { type FitInput, fitModel } from "./plan/fit.ts";
export type { Model } from "./plan/model.ts";
export type { Plan } from "./plan/plan.ts";
export { planAhead } from "./plan/plan-ahead.ts";
export type { Series } from "./series/series.ts";
export type { Instant, Seconds, TimeRange } from "./series/time.ts";
export { type Run, simulate } from "./simulate/simulate.ts";
export type { Outcome } from "./simulate/workload.ts";
