// In a file of their own, so that --help need not load the simulator.

/** These names are public: `--what-if` takes them. */
export const WHAT_IF_NAMES = [
  "metrics-down",
  "no-nodes",
  "slow-start",
  "surge",
  "no-show",
  "forewarm-down",
  "cached-weights",
] as const;

export type WhatIfName = (typeof WHAT_IF_NAMES)[number];

export type FaultName = Exclude<WhatIfName, "cached-weights">;
