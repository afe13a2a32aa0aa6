// The work of a fit that takes CPU time. Inputs and results are plain data, so another process can do it.
import { savingsOf } from "../backtest/savings/savings.ts";
import { type SavingsSummary, summaryOf } from "../backtest/savings/summary.ts";
import { type FitInput, fitModel } from "../plan/fit.ts";
import { planAhead } from "../plan/plan-ahead.ts";
import type { Fit } from "./stores/fit.ts";

export interface Computations {
  fit(input: FitInput): Promise<Pick<Fit, "model" | "plan">>;
  savings(record: Parameters<typeof savingsOf>[0]): Promise<SavingsSummary[]>;
}

export const IN_PROCESS: Computations = {
  async fit(input): ReturnType<Computations["fit"]> {
    const model = fitModel(input);
    return { model, plan: planAhead({ model, settings: input.settings, now: input.now }) };
  },
  savings: async (record) => savingsOf(record).map(summaryOf),
};
