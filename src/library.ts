// The pure core, for programs of your own: no I/O, no SDK and no clock. docs/library.md has an example.

export { type ReplayInput, replay } from "./backtest/replay.ts";
export { type Run, simulate } from "./fleet/simulate.ts";
export type { Outcome } from "./fleet/workload.ts";
export { type DecideInput, decide } from "./floor/decide.ts";
export type { Decision, Expectation, Reason } from "./floor/decision.ts";
export { type FitInput, fitModel } from "./floor/fit/fit.ts";
export type { Model } from "./floor/fit/model.ts";
export type { Plan } from "./floor/plan/plan.ts";
export { planAhead } from "./floor/plan/plan-ahead.ts";
export type { Memory } from "./floor/stabilize.ts";
export type { Series } from "./series/series.ts";
export type { Instant, Seconds, TimeRange } from "./series/time.ts";
export { DEFAULT_SCALING, type Scaling } from "./target/scaling.ts";
export { DEFAULT_SETTINGS, type Settings } from "./target/settings.ts";
