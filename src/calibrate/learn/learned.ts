// What was learned of a target, and how it is laid under the annotations.
import * as z from "zod";
import { chooseRouter } from "../../fleet/fleet.ts";
import { formatDuration } from "../../series/duration.ts";
import { type Annotations, PREFIX, readAnnotations, withAnnotations } from "../../target/annotations.ts";
import { formatSettings } from "../../target/format-settings.ts";
import type { Settings } from "../../target/settings.ts";
import type { Target } from "../../target/target.ts";
import { findLimitTriggers } from "../../target/triggers/trigger.ts";
import { formatTokenTime } from "../../text/format.ts";

const REPLICA = ["throughput", "service-time", "max-batch", "token-time", "first-token-time"] as const;
const FLEET = ["routing", "cold-start", "model-load", "pods-per-node", "node-linger"] as const;
const NAMES = [...REPLICA, ...FLEET, "max-wait", "max-token-time"] as const;
/** An annotation that is this many times off the measured range describes another replica. */
const CONTRADICTION = 1.3;

export const THE_DEFAULT = "the default";

export type LearnedName = (typeof NAMES)[number];

const estimateSchema = z.object({
  /** As the annotation of the same name takes it. */
  value: z.string(),
  /** In seconds, for a duration. `high` is absent where nothing bounds it. */
  range: z.object({ low: z.number(), high: z.number().optional() }).optional(),
  lowerBound: z.boolean().optional(),
  /** What it was learned from, to follow the word "from". */
  from: z.string(),
});

export const learnedSchema = z.object({
  version: z.literal(1),
  settings: z.partialRecord(z.enum(NAMES), estimateSchema),
  /** What the service achieves, in seconds: 95% of requests ended in windows whose means were no higher. */
  achieved: z.object({ firstTokenTime: z.number().optional(), tokenTime: z.number().optional() }),
  /** Whole sentences, each of which names why something was not learned or may be wrong. */
  warnings: z.array(z.string()),
});

export type Estimate = z.infer<typeof estimateSchema>;
export type Learned = z.infer<typeof learnedSchema>;
export type Estimates = Learned["settings"];

export const NOTHING_LEARNED: Learned = { version: 1, settings: {}, achieved: {}, warnings: [] };

export interface SettingOrigin extends Omit<Estimate, "value"> {
  name: LearnedName;
  /** Undefined for a setting that has no value. */
  value: string | undefined;
  origin: "annotated" | "measured" | "assumed";
  /** For an annotation that the measurements contradict: the measured value. */
  contradictedBy?: string | undefined;
}

export const writeEstimates = (estimates: Estimates): Record<string, string> =>
  Object.fromEntries(Object.entries(estimates).map(([name, { value }]) => [PREFIX + name, value]));

function contradicts(annotated: unknown, { range, lowerBound }: Partial<Estimate> = {}): boolean {
  if (typeof annotated !== "number" || !range) return false;
  const { low, high = Number.POSITIVE_INFINITY } = range;
  return annotated * CONTRADICTION < low || (!lowerBound && annotated > high * CONTRADICTION);
}

function explainAssumed(name: LearnedName, { scaling }: Settings, today: Learned["achieved"] = {}): string {
  if (name !== "max-wait" && name !== "max-token-time") return THE_DEFAULT;
  const trigger = findLimitTriggers(scaling.triggers)[name];
  if (trigger) return `the threshold of trigger ${trigger.label}`;
  const achieved = name === "max-wait" ? today.firstTokenTime : today.tokenTime;
  const time = achieved && (achieved < 1 ? formatTokenTime(achieved) : formatDuration(achieved));
  return `${THE_DEFAULT}${time ? `. Today, 95% of the traffic has ${time} or less` : ""}`;
}

/** The target's settings with `learned` laid under its annotations, and where each setting came from. */
export function applyLearned(
  { settings: given, annotations }: Pick<Target, "settings" | "annotations">,
  learned: Learned | undefined,
): { settings: Settings; origins: SettingOrigin[] } {
  const measured = learned?.settings ?? {};
  const isAnnotated = (name: string): boolean => annotations[name as keyof Annotations] !== undefined;
  const contradicted: string[] = REPLICA.slice(0, 2).filter((name) => contradicts(annotations[name], measured[name]));
  // A measured batch beside another replica's throughput would give a curve that is true of neither.
  const differs = REPLICA.slice(0, 2).some((name) =>
    contradicts(annotations[name], { ...measured[name], lowerBound: false }),
  );
  const fits = (name: string): boolean => name !== "max-batch" || !differs;
  const used: Estimates = Object.fromEntries(
    Object.entries(measured).filter(([name]) => !isAnnotated(name) && fits(name)),
  );
  const settings = withAnnotations(readAnnotations(writeEstimates(used)), given);
  const values = formatSettings({ podsPerNode: 1, nodeLinger: 0, ...settings, routing: chooseRouter(settings) });
  const origins = NAMES.map((name): SettingOrigin => {
    const [value, estimate] = [values[name], used[name]];
    if (estimate) return { name, ...estimate, origin: "measured" };
    if (!isAnnotated(name))
      return { name, value, origin: "assumed", from: explainAssumed(name, given, learned?.achieved) };
    const contradictedBy = contradicted.includes(name) ? measured[name]?.value : undefined;
    return { name, value, origin: "annotated", from: PREFIX + name, contradictedBy };
  });
  return { settings, origins };
}
