import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { KubeConfig, loadYaml, type User } from "@kubernetes/client-node";
import * as z from "zod";

const usersSchema = z.object({
  users: z
    .array(z.object({ name: z.string(), user: z.object({ tokenFile: z.string().optional() }).nullish() }))
    .catch([]),
});

/** The client drops a user's `tokenFile`. It is read each time that the token is, so that it may be rotated. */
function withTokenFiles(users: readonly User[], file: string): User[] {
  const written = usersSchema.parse(loadYaml(readFileSync(file, "utf8"))).users;
  return users.map((user) => {
    const tokenFile = written.find(({ name }) => name === user.name)?.user?.tokenFile;
    if (!tokenFile) return user;
    return {
      ...user,
      get token(): string {
        return readFileSync(resolve(dirname(file), tokenFile), "utf8").trim();
      },
    };
  });
}

function loadFile(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    // kubectl takes an empty file, such as /dev/null, for an empty configuration.
    if (readFileSync(file, "utf8").trim() === "") return config;
    config.loadFromFile(file);
    config.users = withTokenFiles(config.users, file);
  } catch (error) {
    throw new Error(`${file} is not a kubeconfig: ${(error as Error).message.split("\n")[0]}`);
  }
  return config;
}

/**
 * Finds and merges files as kubectl does. The client's own `loadFromDefault` refuses a name that two files share, and
 * falls back to whatever listens on localhost:8080. In a pod with no kubeconfig, it is the ServiceAccount that calls.
 */
export function loadKubeConfig(file: string | undefined, context: string | undefined): KubeConfig {
  const paths = file ? [file] : (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter);
  const parts = paths.filter((path) => existsSync(path)).map(loadFile);
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST, FOREWARM_POD_ROOT } = process.env;
  if (parts.length === 0 && !file && !context && !KUBECONFIG && KUBERNETES_SERVICE_HOST) {
    const inPod = new KubeConfig();
    inPod.loadFromCluster(FOREWARM_POD_ROOT);
    return inPod;
  }
  if (parts.length === 0)
    throw new Error(`There is no kubeconfig at ${paths.join(" or ")}. Name one with --kubeconfig`);

  const config = new KubeConfig();
  // A look-up by name finds the first, so the first file to define a name wins.
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: context ?? parts.find((part) => part.currentContext)?.currentContext ?? "",
  });
  if (config.getCurrentCluster()) return config;
  const problem = config.currentContext
    ? `no cluster for the context "${config.currentContext}"`
    : "no current context";
  const known = config.contexts.map(({ name }) => name).join(", ") || "none";
  throw new Error(`The kubeconfig has ${problem}. Name one with --context (it has: ${known})`);
}
