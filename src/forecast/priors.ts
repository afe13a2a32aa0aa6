import type { Calibration } from "./mixture.ts";
import fitted from "./priors.json" with { type: "json" };

/** What a forecaster starts from, before it has seen a target's own history. */
export interface Prior extends Calibration {
  parameters: number[];
}

/** By the forecaster's name. */
export type Priors = Readonly<Record<string, Prior>>;

/** Written by `npm run fit:priors`, and never by hand. docs/architecture.md has the method. */
export const PRIORS: Priors = fitted;
