import * as z from "zod";
import { chooseRouter } from "../fleet/fleet.ts";
import { QUEUE_TRIGGER } from "../target/scaling.ts";
import { DEFAULT_SETTINGS, type Settings } from "../target/settings.ts";
import { SIGNALS } from "../target/triggers/trigger.ts";

/** Measurements drift all the time. One that moves by more than this factor starts a new snapshot. */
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

const amount = z.number().nonnegative();

/** The fields that every simulation reads. Others pass unchecked, since a later release may add some. */
const requiredSettings = z.object({
  throughput: amount.optional(),
  serviceTime: amount.optional(),
  coldStart: amount,
  warmUp: amount,
  maxWait: amount,
  base: amount,
  scaling: z.object({
    maxReplicas: amount,
    pollingInterval: amount,
    cooldownPeriod: amount,
    triggers: z.array(
      z.discriminatedUnion("signal", [
        z.object({ signal: z.enum(SIGNALS), threshold: amount, activation: amount, unit: amount, window: amount }),
        z.object({ signal: z.literal("cron"), start: z.string(), end: z.string(), replicas: amount }),
        z.object({ signal: z.literal("unknown") }),
      ]),
    ),
  }),
});

/** The second release also described one trigger on a queue in three fields, which applied if there were no `triggers`. */
function migrateScaling(recorded: unknown): unknown {
  const { queueLength, activationQueueLength = 0, scaleOnInFlight = true, ...scaling } = Object(recorded);
  const signal = scaleOnInFlight ? "inside" : "waiting";
  const trigger =
    queueLength === undefined
      ? { label: "0", type: QUEUE_TRIGGER.type, signal: "unknown", why: "it has no queueLength" }
      : { ...QUEUE_TRIGGER, signal, threshold: queueLength, activation: activationQueueLength };
  return { ...scaling, triggers: scaling.triggers ?? [trigger] };
}

/** Opens recorded settings, with the default for any that the release which wrote them did not have. */
function openSettings(recorded: Record<string, unknown>, context: z.core.ParsePayload): Settings {
  const settings = { ...DEFAULT_SETTINGS, ...recorded };
  const migrated = { ...settings, scaling: migrateScaling(settings.scaling) };
  // The parsed copy is not used: it has its keys in another order, and `describeConfiguration` compares JSON.
  for (const { message, path } of requiredSettings.safeParse(migrated).error?.issues ?? []) {
    context.issues.push({ code: "custom", message, path, input: recorded });
  }
  return migrated as Settings;
}

/** A target's configuration from `from` until the next snapshot. Measured values are the last ones of that period. */
export const configSnapshotSchema = z.object({
  from: z.number(),
  mode: z.enum(["observe", "active", "paused"]),
  /** Dollars a replica-hour. */
  price: z.number().optional(),
  /** The minimum that KEDA really had, where that was not the base: observe mode does not apply `base-replicas`. */
  minimum: z.number().optional(),
  /** Its pool's GPUs that are paid for in advance, and how many GPUs one of its replicas takes. */
  reservation: z.object({ pool: z.string(), gpus: z.number(), gpusPerReplica: z.number() }).optional(),
  settings: z.codec(
    z.record(z.string(), z.unknown()).describe("What forewarm savings simulates with. Its fields may change"),
    z.custom<Settings>(),
    { decode: openSettings, encode: (value) => ({ ...value }) },
  ),
});

export type ConfigSnapshot = z.output<typeof configSnapshotSchema>;

const isNear = (a: number | undefined, b: number | undefined): boolean =>
  a === undefined || b === undefined || Math.max(a, b) <= MAX_DRIFT * Math.min(a, b);

/** A replica's speed. These are measured together, and a throughput means little without the rest. */
const SPEED = ["throughput", "serviceTime", "maxBatch", "tokenTime", "firstTokenTime", "requestSize"] as const;
const MEASURED = [...SPEED, "coldStart", "modelLoad"] as const;

/** If `settings` has no throughput, fills in what it lacks of a replica's speed from `other`. */
export function borrowSpeed(settings: Settings, other: Settings | undefined): Settings {
  if (settings.throughput || !other) return settings;
  return { ...settings, ...Object.fromEntries(SPEED.map((name) => [name, settings[name] ?? other[name]])) };
}

function describeConfiguration({ mode, price, minimum, reservation, settings }: ConfigSnapshot): string {
  const { base, maxWait, maxTokenTime, timeout, podsPerNode = 1, nodeLinger = 0, scaleIn, scaling } = settings;
  const fleet = [chooseRouter(settings), podsPerNode, nodeLinger, scaleIn];
  return JSON.stringify([mode, price, minimum, reservation, base, maxWait, maxTokenTime, timeout, fleet, scaling]);
}

function isAlike(before: ConfigSnapshot, after: ConfigSnapshot): boolean {
  return (
    MEASURED.every((name) => isNear(before.settings[name], after.settings[name])) &&
    describeConfiguration(before) === describeConfiguration(after)
  );
}

/** Appends `next` to `setups`. It replaces the last one instead if the two are alike, or if there is no room. */
export function addSnapshot(setups: readonly ConfigSnapshot[], next: ConfigSnapshot, hasRoom = true): ConfigSnapshot[] {
  const last = setups.at(-1);
  if (!last || (hasRoom && last.from < next.from && !isAlike(last, next))) return [...setups, next];
  return [...setups.slice(0, -1), { ...next, from: last.from, settings: borrowSpeed(next.settings, last.settings) }];
}
