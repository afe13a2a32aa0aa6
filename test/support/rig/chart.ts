// The Helm chart on the rig. No container can run there, so a pod is its command, run as a plain process.
import { execFile } from "node:child_process";
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { parseAllDocuments } from "yaml";
import { startLoopback } from "../loopback.ts";
import { apiClient } from "./api-client.ts";
import type { RigCluster } from "./cluster.ts";
import { findProgram, PROJECT_ROOT } from "./programs.ts";
import { startOnFreePort } from "./server.ts";

/** Runs helm, kubectl or promtool as the cluster's admin, with `input` on its standard input. */
export async function tool(cluster: RigCluster, program: string, args: string[], input = "") {
  const env = { HOME: cluster.directory, KUBECONFIG: await cluster.kubeconfig() };
  const call = promisify(execFile)(findProgram(program), args, { env, cwd: PROJECT_ROOT });
  call.child.stdin?.on("error", () => {}).end(input);
  return (await call).stdout;
}

export async function renderChart(cluster: RigCluster, values: object, release = "forewarm", ...flags: string[]) {
  const args = ["template", release, "infra/chart", "--namespace=forewarm", "--values=-", ...flags];
  const text = await tool(cluster, "helm", args, JSON.stringify({ image: { repository: "forewarm" }, ...values }));
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  const find = (kind: string, name = release) =>
    objects.find((each) => each?.kind === kind && each.metadata.name === name);
  return { text, find };
}

/** Applies it with strict validation, in a namespace that warns of any pod short of the restricted standard. */
export async function applyChart(cluster: RigCluster, text: string, ...flags: string[]) {
  const labels = { "pod-security.kubernetes.io/warn": "restricted" };
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "forewarm", labels } });
  const args = ["apply", "--server-side", "--validate=strict", "--warnings-as-errors", "--filename=-", ...flags];
  await tool(cluster, "kubectl", args, text);
}

export async function tokenOf(cluster: RigCluster, namespace: string, account: string, audiences?: string[]) {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
  return (await cluster.post(path, { spec: { audiences } })).status.token as string;
}

/** The arguments and the environment that the kubelet would give a pod, with its ServiceAccount's files under a root. */
export async function podOf(
  cluster: RigCluster,
  { serviceAccountName, containers: [{ args, env = [] }] },
  name: string,
) {
  const root = await mkdtemp(join(cluster.directory, "pod-"));
  const secrets = join(root, "var/run/secrets/kubernetes.io/serviceaccount");
  await mkdir(secrets, { recursive: true });
  await writeFile(join(secrets, "token"), await tokenOf(cluster, "forewarm", serviceAccountName));
  await writeFile(join(secrets, "ca.crt"), cluster.ca);
  const fields = { "metadata.name": name, "status.podIP": "127.0.0.1" };
  const { hostname, port } = new URL(cluster.server);
  return {
    args: args as string[],
    env: {
      ...Object.fromEntries(env.map((each) => [each.name, each.value ?? fields[each.valueFrom.fieldRef.fieldPath]])),
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      FOREWARM_POD_ROOT: root,
      HOME: root,
      KUBECONFIG: "",
    },
  };
}

/**
 * A real API server will not proxy to a loopback address. This passes every call on to it, and takes over only the last
 * hop: once the server has let a call through to the Service, and found no pod there.
 */
export async function startServiceProxy(cluster: RigCluster, podUrl: () => string) {
  /** The headers of each request that reached the pod. */
  const passed: string[] = [];
  const { url, stop } = await startLoopback(async ({ request, response, url, body }) => {
    const { authorization = "", host: _, connection: __, "content-length": ___, ...headers } = request.headers;
    const method = request.method ?? "GET";
    const caller = apiClient(cluster.server, cluster.ca, authorization.replace("Bearer ", ""));
    const reply = await caller.send(method, request.url ?? "", body ? JSON.parse(body) : undefined);
    response.statusCode = reply.status;
    if (!/no endpoints available/.test(reply.body.message)) return reply.body;
    passed.push(JSON.stringify(headers));
    const answer = await fetch(podUrl() + url.pathname.split("/proxy")[1] + url.search, {
      method,
      headers,
      body: body || undefined,
    });
    response.statusCode = answer.status;
    return answer.json();
  });
  async function kubeconfig(token: string) {
    const path = join(await mkdtemp(join(cluster.directory, "user-")), "kubeconfig");
    const config = {
      "current-context": "rig",
      clusters: [{ name: "rig", cluster: { server: url, "insecure-skip-tls-verify": true } }],
      users: [{ name: "user", user: { token } }],
      contexts: [{ name: "rig", context: { cluster: "rig", user: "user" } }],
    };
    await writeFile(path, JSON.stringify(config));
    return path;
  }
  return { kubeconfig, passed, stop };
}

/** A real Prometheus that scrapes these loopback ports as a PodMonitor would, with the token in `tokenFile`. */
export async function startScraper(directory: string, ports: number[]) {
  const cwd = await mkdtemp(join(directory, "prometheus-"));
  const tokenFile = join(cwd, "token");
  await writeFile(tokenFile, "none");
  const targets = ports.map((port) => `127.0.0.1:${port}`);
  const job = {
    job_name: "forewarm",
    authorization: { credentials_file: tokenFile },
    static_configs: [{ targets, labels: { namespace: "forewarm" } }],
  };
  await writeFile(
    join(cwd, "prometheus.yml"),
    JSON.stringify({ global: { scrape_interval: "1s" }, scrape_configs: [job] }),
  );
  const { port, stop } = await startOnFreePort("prometheus", (port) => ({
    cwd,
    args: ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=127.0.0.1:${port}`],
    ready: (log) => log.includes("Server is ready"),
  }));
  const url = `http://127.0.0.1:${port}`;
  async function query(query: string): Promise<number[]> {
    const { data, error } = await (await fetch(`${url}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    if (error) throw new Error(`${query}: ${error}`);
    return data.result.map(({ value }) => Number(value[1]));
  }
  return { url, query, tokenFile, stop };
}
