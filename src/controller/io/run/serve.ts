import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { localCaller } from "../../../api/io/access.ts";
import { kubernetesCaller } from "../../../api/io/kubernetes-access.ts";
import { problem } from "../../../api/io/problem.ts";
import type { Handler } from "../../../api/io/request.ts";
import { httpUrl, type Listener, listen } from "../../../api/io/serve.ts";
import { isLoopback } from "../../../api-client/io/client.ts";
import { startFitter } from "../fitter.ts";
import { ControllerInstance, FOR_GOOD } from "../instance.ts";
import { leaseElection } from "../lease-election.ts";
import { PrometheusMetrics } from "../metrics.ts";
import { guardScrapes } from "../scrape-access.ts";
import type { Run } from "./setup.ts";

/** For the last Events to be written. A read that a fit had begun is not waited for. */
const LINGER_MS = 1000;

/** A terminal and a shell, or npm, may each pass on the same signal. Within this, a second is not a person's. */
const ECHO_MS = 500;

/** Runs until a signal. The tick under way ends first, and a second signal does not wait. */
function stopSignal(isAlone: boolean): AbortSignal {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGHUP", "SIGTERM"]) {
    // A supervisor restarts with SIGTERM. The others come from a terminal, where nothing would lower the floors later.
    const reason = isAlone && signal !== "SIGTERM" ? FOR_GOOD : undefined;
    process.on(signal, () => {
      if (stop.signal.aborted) return;
      stop.abort(reason);
      setTimeout(() => process.on(signal, () => process.exit(1)), ECHO_MS).unref();
    });
  }
  // The lock's library would end the process on this one, where a limit on file size should only fail a write.
  process.on("SIGXFSZ", () => {});
  return stop.signal;
}

export async function serve({ flags, ports, config, store, output, connect }: Run): Promise<void> {
  const { port = 0, metricsPort, host = "127.0.0.1", lease } = flags;
  const { log } = ports;
  const stop = stopSignal(!lease && flags.table === undefined);
  const takesTokens = flags.requireTokens || !isLoopback(new URL(httpUrl(host, port)));
  const { POD_NAME, POD_IP } = process.env;
  const metrics = new PrometheusMetrics();
  metrics.watchProcess();
  const fitter = startFitter();
  // Connections of their own, so that a tick's calls that hang cost neither the Lease nor an override.
  const api = connect();
  const listeners: Listener[] = [];
  // Without tokens, the leader would take any request that was passed on to it for a local program's.
  const address = (): string | undefined =>
    takesTokens && listeners[0] ? httpUrl(POD_IP || host, listeners[0].port) : undefined;
  const identity = POD_NAME || `${hostname()}_${randomUUID()}`;
  const replica = new ControllerInstance({
    ports,
    config,
    metrics,
    election: lease ? leaseElection(api, { ...lease, identity, address }, log) : store.election,
    openStore: store.open,
    authorize: takesTokens ? kubernetesCaller(api) : localCaller,
    compute: fitter.compute,
    hourlyLog: output.hourlyLog,
    onTick: output.print,
  });

  const guard = takesTokens ? guardScrapes(() => kubernetesCaller(api)) : undefined;
  const probe = (request: Request): Promise<Response | undefined> =>
    replica.observe(request).then((reply) => (reply && guard ? guard(request, reply) : reply));
  const observe: Handler = async (request) =>
    (await probe(request)) ?? problem("unknown-route", "This port has /metrics, /healthz and /readyz");
  const answer: Handler = async (request, bindings) =>
    (metricsPort === undefined && (await probe(request))) || replica.answer(request, bindings);
  try {
    const main = await listen(answer, port, host);
    listeners.push(main);
    const hint = takesTokens ? "It takes Kubernetes tokens" : `Try: forewarm status --api ${main.url}`;
    log.info(`The API is at ${main.url}. ${hint}`, { url: main.url });
    if (metricsPort !== undefined) listeners.push(await listen(observe, metricsPort, host));
    const metricsUrl = `${listeners.at(-1)?.url}/metrics`;
    log.info(`The metrics are at ${metricsUrl}, and the store is ${store.name}`, { metricsUrl });
    await replica.run(stop);
    const left = ' Floors stay for a restart to take over: "forewarm release" restores the bases.';
    log.info(`Stopped.${stop.reason === FOR_GOOD ? "" : left}`);
  } finally {
    void fitter.stop();
    await Promise.all(listeners.map((listener) => listener.close()));
    setTimeout(() => process.exit(), LINGER_MS).unref();
  }
}
