import { chooseRouter } from "../fleet/fleet.ts";
import { DEFAULT_SETTINGS, type Settings } from "../target/settings.ts";
import type { Setup } from "./record.ts";

/** Measurements drift all the time. One that moves by more than this factor is of another workload. */
const MAX_DRIFT = 1.25;

/** In characters of JSON. Ten triggers fit, and DynamoDB bills each tick's write by its size. */
const MAX_SETTINGS_LENGTH = 4000;

/** What the record keeps of `settings`, which is what a simulation reads. */
export function recordedSettings(settings: Settings): Settings {
  const kept = { ...settings, holidays: [] };
  if (JSON.stringify(kept).length <= MAX_SETTINGS_LENGTH) return kept;
  const triggers = [{ label: "all", type: "several", signal: "unknown", why: "they are too many to record" }] as const;
  return { ...kept, scaling: { ...DEFAULT_SETTINGS.scaling, maxReplicas: settings.scaling.maxReplicas, triggers } };
}

/** Settings that were recorded, with the default for any that the release which wrote them did not have. */
export function openSettings(recorded: Record<string, unknown>): Settings {
  return { ...DEFAULT_SETTINGS, ...recorded };
}

const isNear = (a: number | undefined, b: number | undefined): boolean =>
  a === undefined || b === undefined || Math.max(a, b) <= MAX_DRIFT * Math.min(a, b);

const MEASURED = [
  "throughput",
  "serviceTime",
  "maxBatch",
  "tokenTime",
  "firstTokenTime",
  "requestSize",
  "coldStart",
  "modelLoad",
] as const;

function describeConfiguration({ mode, settings }: Setup): string {
  const { base, maxWait, maxTokenTime, timeout, podsPerNode = 1, nodeLinger = 0, scaleIn, scaling } = settings;
  const fleet = [chooseRouter(settings), podsPerNode, nodeLinger, scaleIn];
  return JSON.stringify([mode, base, maxWait, maxTokenTime, timeout, fleet, scaling]);
}

function isAlike(before: Setup, after: Setup): boolean {
  return (
    MEASURED.every((name) => isNear(before.settings[name], after.settings[name])) &&
    describeConfiguration(before) === describeConfiguration(after)
  );
}

/** `next` follows the last of `setups`. It takes that one's place if the two are alike, or if there is no room. */
export function withSetup(setups: readonly Setup[], next: Setup, hasRoom = true): Setup[] {
  const last = setups.at(-1);
  if (!last || (hasRoom && last.from < next.from && !isAlike(last, next))) return [...setups, next];
  const throughput = next.settings.throughput ?? last.settings.throughput;
  return [...setups.slice(0, -1), { ...next, from: last.from, settings: { ...next.settings, throughput } }];
}
