// Prints the manifests of the stack's release CronJob, with `forewarm release --expired` bundled into a ConfigMap.
// The whole command line is too large for one, and a stock image needs no registry of the user's.
import { readFile } from "node:fs/promises";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";

const contents = `
import { Command } from "commander";
import { addReleaseCommand } from "./src/release/io/command.ts";
const program = new Command();
addReleaseCommand(program);
await program.parseAsync(["release", "--expired"], { from: "user" });`;

const { outputFiles } = await build({ ...bundleOptions, stdin: { contents, resolveDir: "." }, write: false });
const configMap = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "forewarm-release", namespace: "forewarm" },
  binaryData: { "release.mjs.gz": gzipSync(outputFiles[0].contents).toString("base64") },
};
console.log(`${await readFile("infra/release/cronjob.yaml", "utf8")}---\n${JSON.stringify(configMap)}`);
