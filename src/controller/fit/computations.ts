// The work of a fit that takes CPU time. Inputs and results are plain data, so another process can do it.

import { type FitInput, fitModel } from "../../floor/fit/fit.ts";
import type { Fit } from "../../floor/fit/store.ts";
import { planAhead } from "../../floor/plan/plan-ahead.ts";
import { computeSavings } from "../../savings/savings.ts";
import { type SavingsSummary, summarizeSavings } from "../../savings/summary.ts";

export interface Computations {
  fit(input: FitInput): Promise<Pick<Fit, "model" | "plan">>;
  savings(record: Parameters<typeof computeSavings>[0]): Promise<SavingsSummary[]>;
}

export const IN_PROCESS: Computations = {
  async fit(input): ReturnType<Computations["fit"]> {
    const model = fitModel(input);
    return { model, plan: planAhead({ model, settings: input.settings, now: input.now }) };
  },
  savings: async (record) => computeSavings(record).map(summarizeSavings),
};
