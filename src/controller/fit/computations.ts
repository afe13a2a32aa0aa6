// The work of a fit that takes CPU time. Inputs and results are plain data, so another process can do it.

import { type FitInput, fitModel } from "../../floor/fit/fit.ts";
import type { Fit } from "../../floor/fit/store.ts";
import { planAhead } from "../../floor/plan/plan-ahead.ts";
import { type Tally, tallyRecords } from "../../savings/tally.ts";

export interface Computations {
  fit(input: FitInput): Promise<Pick<Fit, "model" | "plan">>;
  savings(records: Parameters<typeof tallyRecords>[0]): Promise<Tally[][]>;
}

export const IN_PROCESS: Computations = {
  async fit(input): ReturnType<Computations["fit"]> {
    const model = fitModel(input);
    return { model, plan: planAhead({ model, settings: input.settings, now: input.now }) };
  },
  savings: async (records) => tallyRecords(records),
};
