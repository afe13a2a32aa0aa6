import { setTimeout as sleep } from "node:timers/promises";
import { problem } from "../../api/io/problem.ts";
import type { Bindings } from "../../api/io/request.ts";
import { release } from "../../release/release.ts";
import { MINUTE, type Seconds } from "../../series/time.ts";
import { errorMessage } from "../../text/failure.ts";
import { getWriter } from "../lease.ts";
import type { Election, Standby, Term } from "./election.ts";
import { forward } from "./forward.ts";
import { createLeader, type Leader, type LeaderOptions, type Store } from "./leader.ts";

const CAMPAIGN_EVERY: Seconds = 2;
/** Every call of a tick has a deadline, so one that takes this long is stuck, and only a restart ends it. */
const STUCK_AFTER: Seconds = 5 * MINUTE;

/** The reason to abort `run` with when no successor is expected, so that the leader restores its bases. */
export const FOR_GOOD = "for good";

export interface InstanceOptions extends LeaderOptions {
  election: Election;
  /** Called for each term, since another replica may have written in between. */
  openStore(): Promise<Store>;
}

function probed(unready: string | undefined): Response {
  const headers = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  return new Response(`${unready ?? "ok"}\n`, { status: unready ? 503 : 200, headers });
}

/** One `forewarm run`. It leads when it can, and stands by when it cannot. */
export class ControllerInstance {
  readonly #options: InstanceOptions;
  #role: { leader?: Leader; standby?: Standby; unready?: string } = { unready: "It is starting" };

  constructor(options: InstanceOptions) {
    this.#options = options;
  }

  /** Undefined for a path that is not `/healthz`, `/readyz` or `/metrics`. */
  async observe(request: Request): Promise<Response | undefined> {
    const { leader, unready } = this.#role;
    switch (new URL(request.url).pathname) {
      case "/healthz":
        return probed((leader?.loop.busyFor ?? 0) > STUCK_AFTER ? "A tick is stuck" : undefined);
      case "/readyz":
        return probed(unready ?? leader?.loop.problem);
      case "/metrics": {
        const { contentType, text } = await this.#options.metrics.scrape(leader?.actuator.requested());
        return new Response(text, { headers: { "content-type": contentType } });
      }
      default:
        return undefined;
    }
  }

  /** Answers a request to the API, or has the leader answer it. */
  async answer(request: Request, bindings: Bindings): Promise<Response> {
    const { leader, standby, unready } = this.#role;
    if (leader) return leader.api(request, bindings);
    if (standby?.address) return forward(request, standby.address);
    return problem("unavailable", `This forewarm takes no requests now. ${unready}`);
  }

  async #releaseFloors({ table }: Store): Promise<void> {
    const { ports, config } = this.#options;
    for (const { target, ...result } of await release(ports, { writer: config.writer ?? (await getWriter(table)) })) {
      if ("error" in result) ports.log.error('Its floor stays raised: run "forewarm release"', { target, ...result });
      else
        ports.log.info("costsRemoved" in result ? "Removed the deletion costs" : "Restored the base", {
          target,
          ...result,
        });
    }
  }

  async #lead(term: Term, stop: AbortSignal): Promise<void> {
    const store = await this.#options.openStore().catch(async (error) => {
      await term.release();
      throw error;
    });
    let isLeading = true;
    const leads = (): boolean => isLeading && term.holds();
    const leader = createLeader(this.#options, store, leads);
    this.#role = { leader };
    try {
      await leader.loop.run(
        () => term.holds() && !stop.aborted,
        async () => store.sweep?.(leads),
      );
      if (stop.reason === FOR_GOOD && term.holds()) await this.#releaseFloors(store);
    } finally {
      isLeading = false;
      this.#role = { unready: stop.aborted ? "It is stopping" : "It has lost the lead" };
      if (!stop.aborted) this.#options.ports.log.error("This replica has lost the lead, and writes nothing meanwhile");
      await store.settle?.();
      await term.release();
    }
  }

  /** Resolves once `stop` is aborted, the tick under way has ended, and the lead is handed back. */
  async run(stop: AbortSignal): Promise<void> {
    const { election, ports } = this.#options;
    while (!stop.aborted) {
      try {
        const outcome = await election();
        if ("holds" in outcome) await this.#lead(outcome, stop);
        else {
          if (outcome.because !== this.#role.standby?.because)
            ports.log.info(`Standing by, because ${outcome.because}`);
          // With no leader to pass requests on to, it can answer none.
          this.#role = {
            standby: outcome,
            unready: outcome.address ? undefined : `It stands by, because ${outcome.because}`,
          };
        }
      } catch (error) {
        this.#role = { unready: `It can neither lead nor stand by: ${errorMessage(error)}` };
        ports.log.error("This replica can neither lead nor stand by, and writes nothing meanwhile", { error });
      }
      await sleep(CAMPAIGN_EVERY * 1000, undefined, { signal: stop }).catch(() => {});
    }
  }
}
