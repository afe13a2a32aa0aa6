import type { Fit } from "../../floor/fit/store.ts";
import { HOUR, type Instant, MINUTE, type Seconds } from "../../series/time.ts";
import type { TargetId } from "../../target/target-id.ts";
import { errorMessage } from "../../text/failure.ts";
import type { Ports } from "../ports.ts";

/** Two hourly fits have been missed. */
const STALE_AFTER: Seconds = 2.5 * HOUR;
/** The queue itself retries a fit that fails. The tick asks again only in case its request was lost. */
const REQUEST_AGAIN_AFTER: Seconds = 5 * MINUTE;

export interface CurrentFit {
  fit: Fit | undefined;
  stale: boolean;
  requestedAt: Instant | undefined;
  warnings: string[];
}

export const NO_FIT: CurrentFit = { fit: undefined, stale: false, requestedAt: undefined, warnings: [] };

/** Gives the fit to decide by, and requests a new one if it is missing, stale or made for other settings. */
export async function currentFit(
  { fits }: Pick<Ports, "fits">,
  id: TargetId,
  stored: Fit | undefined,
  identity: Pick<Fit, "source" | "inputs">,
  requestedAt: Instant | undefined,
  now: Instant,
): Promise<CurrentFit> {
  const fit = stored?.source === identity.source ? stored : undefined;
  const stale = fit !== undefined && now - fit.model.fittedAt > STALE_AFTER;
  const current: CurrentFit = { fit, stale, requestedAt, warnings: fit?.warning ? [fit.warning] : [] };
  if (fit?.inputs === identity.inputs && !stale) return { ...current, requestedAt: undefined };
  const answered = requestedAt === undefined || (fit !== undefined && fit.model.fittedAt >= requestedAt);
  if (!answered && Math.abs(now - requestedAt) < REQUEST_AGAIN_AFTER) return current;
  try {
    await fits.request(id);
    return { ...current, requestedAt: now };
  } catch (error) {
    return { ...current, warnings: [...current.warnings, `A fit could not be requested: ${errorMessage(error)}`] };
  }
}
