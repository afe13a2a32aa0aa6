import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { hasStatus, type KubernetesApi } from "../../platform/io/kubernetes/api.ts";
import type { Log } from "../../platform/ports.ts";
import type { Seconds } from "../../series/time.ts";
import { PREFIX } from "../../target/annotations.ts";
import { errorMessage } from "../../text/failure.ts";
import { type Election, elapsed, type Standby, type Term } from "./election.ts";

export interface LeaseTiming {
  /** A Lease that nobody has renewed for this long may be taken. */
  duration: Seconds;
  /** A leader writes for this long after a renewal. The rest of the duration lets its last call finish. */
  renewDeadline: Seconds;
  renewEvery: Seconds;
}

const TIMING: LeaseTiming = { duration: 35, renewDeadline: 18, renewEvery: 4 };
const ADDRESS = `${PREFIX}address`;

const leaseSchema = z.object({
  metadata: z.looseObject({ resourceVersion: z.string(), annotations: z.record(z.string(), z.string()).optional() }),
  spec: z.looseObject({ holderIdentity: z.string().optional(), leaseDurationSeconds: z.number().optional() }),
});

export interface Candidate {
  namespace: string;
  name: string;
  /** No other live process has it. One that restarts under the same identity leads again at once. */
  identity: string;
  /** Where the other replicas can reach its API. */
  address?(): string | undefined;
}

/** Kubernetes wants six digits after the point. */
const microTime = (): string => new Date().toISOString().replace("Z", "000Z");

/** Whoever holds a Kubernetes Lease leads. No time in the Lease is trusted: each replica times it on its own clock. */
export function leaseElection(api: KubernetesApi, candidate: Candidate, log: Log, timing = TIMING): Election {
  const { namespace, name, identity, address } = candidate;
  const leases = `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`;
  let seen = { version: "", at: 0 };

  /** True once `holder` is written, and false if another write came first. */
  async function claim(holder: string): Promise<Standby | boolean> {
    const lease = await api({ method: "GET", path: `${leases}/${name}` }).then(leaseSchema.parse, (error) =>
      hasStatus(error, 404) ? undefined : Promise.reject(error),
    );
    const { holderIdentity: current, leaseDurationSeconds = timing.duration } = lease?.spec ?? {};
    const version = lease?.metadata.resourceVersion ?? "";
    if (version !== seen.version) seen = { version, at: elapsed() };
    if (current && current !== identity && elapsed() < seen.at + leaseDurationSeconds) {
      const because = `${current} holds the Lease ${namespace}/${name}`;
      return { because, address: lease?.metadata.annotations?.[ADDRESS] };
    }
    const body = {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { ...lease?.metadata, name, annotations: { ...lease?.metadata.annotations, [ADDRESS]: address?.() } },
      spec: {
        ...lease?.spec,
        ...(current !== identity && { acquireTime: microTime() }),
        holderIdentity: holder,
        leaseDurationSeconds: timing.duration,
        renewTime: microTime(),
      },
    };
    return api(
      lease ? { method: "PUT", path: `${leases}/${name}`, body } : { method: "POST", path: leases, body },
    ).then(
      () => true,
      (error) => (hasStatus(error, 409) ? false : Promise.reject(error)),
    );
  }

  function termFrom(claimedAt: Seconds): Term {
    let until = claimedAt + timing.renewDeadline;
    const holds = (): boolean => elapsed() < until;
    const released = new AbortController();
    async function keepRenewing(): Promise<void> {
      while ((await sleep(timing.renewEvery * 1000, true, { signal: released.signal }).catch(() => false)) && holds()) {
        const askedAt = elapsed();
        const outcome = await claim(identity).catch((error) =>
          log.warn("The Lease could not be renewed", { error: errorMessage(error) }),
        );
        if (typeof outcome === "object") until = 0;
        else if (outcome && holds()) until = askedAt + timing.renewDeadline;
      }
    }
    const renewing = keepRenewing();
    return {
      holds,
      async release(): Promise<void> {
        released.abort();
        await renewing;
        const held = holds();
        until = 0;
        if (held) await claim("");
      },
    };
  }

  return async () => {
    const askedAt = elapsed();
    const outcome = await claim(identity);
    if (outcome === true) return termFrom(askedAt);
    return outcome || { because: `another replica has just taken the Lease ${namespace}/${name}` };
  };
}
