import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { localCaller } from "../../../api/io/access.ts";
import { kubernetesCaller } from "../../../api/io/kubernetes-access.ts";
import { problem } from "../../../api/io/problem.ts";
import type { Handler } from "../../../api/io/request.ts";
import { httpUrl, type Listener, listen } from "../../../api/io/serve.ts";
import { isLoopback } from "../../../api-client/io/client.ts";
import { WorkerPool } from "../../../platform/io/worker-pool.ts";
import { MINUTE } from "../../../series/time.ts";
import { ControllerInstance, FOR_GOOD } from "../instance.ts";
import { leaseElection } from "../lease-election.ts";
import { PrometheusMetrics } from "../metrics.ts";
import { guardScrapes } from "../scrape-access.ts";
import type { Run } from "./setup.ts";

/** Fits run in a process of low priority, so that none can delay a tick or end the service. One takes about a second. */
const FITTER = { size: 1, heapMb: 128, timeout: 5 * MINUTE };

/** After a stop, the process waits this long for its last Events, and then exits even if a fit is still reading. */
const LINGER_MS = 1000;

/** A terminal, a shell and npm may each pass on the same signal, so a repeat within this time is ignored. */
const ECHO_MS = 500;

/** Aborts at the first signal, which lets the tick under way end. A second signal exits at once. */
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
  // proper-lockfile ends the process on SIGXFSZ, but a limit on file size should only fail the write.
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
  const fitter = new WorkerPool(FITTER);
  // The Lease and the token checks get their own connections, so that a tick's hanging calls cannot block them.
  const api = connect();
  const listeners: Listener[] = [];
  // Requests are forwarded only with tokens. Without them, the leader would trust each as a local program's.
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
    compute: { fit: (input) => fitter.run("fit", input), savings: (input) => fitter.run("savings", input) },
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
