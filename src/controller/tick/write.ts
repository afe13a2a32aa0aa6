import { suspensionAt } from "../../floor/override.ts";
import { readOverrides } from "../../overrides/store.ts";
import { PATCH_ATTEMPTS } from "../../release/release.ts";
import type { Status } from "../../status/status.ts";
import type { TargetObject } from "../../target/kinds/kind.ts";
import { identifyTarget } from "../../target/kinds/registry.ts";
import { applyPatch, floorPatch, type Patch, releasePatch } from "../../target/patch.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Ports } from "../ports.ts";
import { restorePatch } from "./base.ts";
import type { Deadlines } from "./deadline.ts";
import { asItIs, type Decided, isRaise } from "./decide.ts";

export interface Written extends Decided {
  /** The object as this tick left it, as far as is known. */
  after: TargetObject;
  /** Why its patch was left for the next tick, if it was. */
  deferredBecause?: string | undefined;
  /** The object as a raise would have left it, if the call failed but the patch may have landed. */
  unconfirmed?: TargetObject | undefined;
  /** The deletion costs of its pods, and why they could not be written. */
  ordered?: Status["ordered"];
  orderWarning?: string | undefined;
}

function patchFor({ object, action, decision }: Decided, writer: string): Patch | undefined {
  if (action === "release") return releasePatch(object);
  return action ? floorPatch(object, action, decision.at, writer) : restorePatch(object);
}

/** True when only the status differs, which KEDA writes all the time and no decision depends on. */
function isSameIntent(a: TargetObject, b: TargetObject): boolean {
  // The generation cannot show this: an HPA has none, and an object with two floors has one generation for both.
  const serializeIntent = ({ metadata: { uid, annotations }, spec }: TargetObject): string =>
    JSON.stringify([uid, annotations, spec]);
  return serializeIntent(a) === serializeIntent(b);
}

/** Undefined once the patch has landed, or else why it was left for the next tick. */
async function send(
  { cluster, table, clock }: Ports,
  deadlines: Deadlines,
  { object, decision }: Decided,
  patch: Patch,
): Promise<string | undefined> {
  const id = identifyTarget(object);
  let { resourceVersion } = patch.metadata;
  for (let attempt = 0; attempt < PATCH_ATTEMPTS; attempt++) {
    // An operator who suspends forewarm expects it to stop now, and not after the tick under way.
    const knewOfIt = decision.reason === "suspended";
    if (!knewOfIt && suspensionAt(await readOverrides(table, id), clock.now()))
      return "forewarm has just been suspended";
    if (!deadlines.mayWrite()) return "the tick ran out of time";
    if ((await cluster.patch(id, { ...patch, metadata: { ...patch.metadata, resourceVersion } })) === "patched")
      return undefined;
    const current = await cluster.object(id);
    if (!current || !isSameIntent(object, current)) break;
    ({ resourceVersion } = current.metadata);
  }
  return "someone else changed the object";
}

/** Carries out a decision, if its object is still as it was read. Never throws. */
export async function write(ports: Ports, deadlines: Deadlines, decided: Decided, writer: string): Promise<Written> {
  const { object, decision } = decided;
  let patch: Patch | undefined;
  try {
    patch = patchFor(decided, writer);
    const deferredBecause = patch && (await send(ports, deadlines, decided, patch));
    return { ...decided, after: patch && !deferredBecause ? applyPatch(object, patch) : object, deferredBecause };
  } catch (error) {
    const message = `A floor of ${decision.floor} could not be written: ${errorMessage(error)}`;
    const unconfirmed = patch && isRaise(decided) ? applyPatch(object, patch) : undefined;
    return {
      ...decided,
      after: object,
      unconfirmed,
      decision: asItIs(object, { reason: "failed", message }, decision.at),
    };
  }
}
