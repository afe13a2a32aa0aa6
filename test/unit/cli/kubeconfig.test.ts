import { mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { Command } from "commander";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import { addClusterFlags, connectCluster } from "../../../src/cli/io/cluster-flags.ts";
import { UsageError } from "../../../src/cli/io/errors.ts";
import { scratchFolder } from "../../support/cli.ts";
import { startLoopback } from "../../support/loopback.ts";

const { folder: home, fileOf } = scratchFolder();
// It answers with the path that was asked for, as the name of its one ScaledObject.
const server = await startLoopback(({ request }) => ({
  metadata: {},
  items: [{ metadata: { namespace: "", name: request.url } }],
}));
afterAll(server.stop);
afterEach(() => vi.unstubAllEnvs());

/** The path of each server tells which file and context it came from. */
function kubeconfig(file: string, ...names: string[]) {
  const config = {
    "current-context": names[0],
    clusters: names.map((name) => ({
      name,
      cluster: { server: `${server.url}/${file}/${name}`, "insecure-skip-tls-verify": true },
    })),
    contexts: names.map((name) => ({ name, context: { cluster: name } })),
  };
  return fileOf(file, JSON.stringify(config));
}

const connect = (...args: string[]) => connectCluster(addClusterFlags(new Command()).parse(args, { from: "user" }));
async function asked(...args: string[]) {
  const { cluster } = await connect(...args);
  return (await cluster.objects()).filter(({ kind }) => kind === "ScaledObject").map(({ metadata }) => metadata.name);
}
const chosen = async (...args: string[]) => /^\/(.*)\/apis/.exec((await asked(...args))[0])?.[1];

test("the files of KUBECONFIG are merged, the first one wins, and a missing one is passed over", async () => {
  const files = [join(home, "absent"), kubeconfig("first", "prod"), kubeconfig("second", "test", "prod")];
  vi.stubEnv("KUBECONFIG", files.join(delimiter));
  expect(await chosen()).toBe("first/prod");
  expect(await chosen("--context", "test")).toBe("second/test");
  expect(await chosen("--kubeconfig", kubeconfig("named", "own"))).toBe("named/own");
});

test("without KUBECONFIG it is ~/.kube/config, and without that an error, never localhost", async () => {
  vi.stubEnv("KUBECONFIG", "");
  vi.stubEnv("HOME", home);
  await expect(connect()).rejects.toThrow(/no kubeconfig at .*\.kube.config/);
  mkdirSync(join(home, ".kube"));
  kubeconfig(".kube/config", "home");
  expect(await chosen()).toBe(".kube/config/home");
});

test.each([
  [() => ["--kubeconfig", kubeconfig("a", "prod"), "--context", "prdo"], /"prdo".*it has: prod/],
  [() => ["--kubeconfig", kubeconfig("b")], /no current context/],
  [() => ["--kubeconfig", "/dev/null"], /no current context/],
  [() => ["--kubeconfig", home], /is not a kubeconfig/],
  [() => ["--namespace", ""], /--namespace needs a name/],
])("bad usage is explained: %#", async (args, message) => {
  const error = await connect(...args()).catch((reason) => reason);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});

test("namespaces add up, by commas and by repeating the flag", async () => {
  const flags = ["--kubeconfig", kubeconfig("c", "prod"), "-n", "a, b", "-n", "c", "-l", "team=media"];
  expect(await asked(...flags)).toEqual(
    ["a", "b", "c"].map((name) =>
      expect.stringContaining(`/namespaces/${name}/scaledobjects?labelSelector=team%3Dmedia`),
    ),
  );
});

test("a tokenFile is found beside the kubeconfig, and read again once its token is refused", async () => {
  let valid = "first";
  const guarded = await startLoopback(({ request, response }) => {
    if (request.headers.authorization !== `Bearer ${valid}`) response.statusCode = 401;
    return { token: valid };
  });
  onTestFinished(guarded.stop);
  const config = {
    "current-context": "c",
    clusters: [{ name: "c", cluster: { server: guarded.url, "insecure-skip-tls-verify": true } }],
    users: [{ name: "me", user: { tokenFile: "token" } }],
    contexts: [{ name: "c", context: { cluster: "c", user: "me" } }],
  };
  const { api } = await connect("--kubeconfig", fileOf("rotating", JSON.stringify(config)));
  for (const token of ["first", "second"]) {
    valid = token;
    fileOf("token", `${token}\n`);
    expect(await api({ method: "GET", path: "/version" })).toEqual({ token });
  }
});
