import type { FC } from "hono/jsx";
import { localDateTime } from "../../../series/calendar.ts";
import { formatDuration } from "../../../series/duration.ts";
import { MINUTE } from "../../../series/time.ts";
import { formatNumber } from "../../../text/format.ts";
import { Swatch } from "../../../text/io/html.tsx";
import type { PoolUse } from "../../report/pools.ts";

/** A step is the shortest of these, in minutes, that leaves at most `MAX_STEPS`. */
const STEP_LENGTHS = [1, 5, 15, 30, 60, 120, 360];
const MAX_STEPS = 400;

/** The drawing is stretched to its box, and the labels are text beside it, so they stay readable on a phone. */
export const GpuChart: FC<{ use: PoolUse }> = ({ use: { minutes, reserved, now, after } }) => {
  const { times } = minutes;
  const length = STEP_LENGTHS.find((each) => times.length / each <= MAX_STEPS) ?? Math.ceil(times.length / MAX_STEPS);
  const steps = Math.ceil(times.length / length);
  const top = 2 * Math.ceil(Math.max(1, now.peak, after.peak, reserved) / 2);
  const trace = (gpus: number[]): string =>
    Array.from(
      { length: steps },
      (_, step) => `V${top - Math.max(...gpus.slice(step * length, (step + 1) * length))}h1`,
    ).join("");
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  return (
    <figure>
      <p class="caption">
        The most in each {formatDuration(length * MINUTE)}: <Swatch policy="keda" />
        now &nbsp; <Swatch policy="forewarm" />
        after the advice{reserved > 0 && `. The dashed line is the ${formatNumber(reserved)} reserved`}.
      </p>
      <div class="gpus">
        <div>
          {[top, top / 2, 0].map((gpus) => (
            <span>{formatNumber(gpus)}</span>
          ))}
        </div>
        <svg viewBox={`0 0 ${steps} ${top}`} preserveAspectRatio="none" role="img" aria-label="GPUs in use over time">
          <path d={`M0 0H${steps}M0 ${top / 2}H${steps}M0 ${top}H${steps}`} stroke="var(--muted)" opacity="0.3" />
          <path d={`M0 ${top}${trace(minutes.now)}V${top}`} style="fill:var(--keda)" opacity="0.35" />
          <path d={`M0 ${top}${trace(minutes.after)}`} stroke="var(--forewarm)" stroke-width="1.5" />
          {reserved > 0 && <path d={`M0 ${top - reserved}H${steps}`} stroke="var(--ink)" stroke-dasharray="5 4" />}
        </svg>
        <p>
          <span>{localDateTime(first, "UTC")}</span>
          <span>{localDateTime(last + MINUTE, "UTC")} UTC</span>
        </p>
      </div>
    </figure>
  );
};
