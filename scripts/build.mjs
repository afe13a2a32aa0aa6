// Bundles the command line into one file. Node takes longer to parse all of it than --help may take, so the file holds
// its chunks as text, and compiles each when a command first imports it.
import { mkdir, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { build, transform } from "esbuild";
import { bundleOptions } from "./bundle-options.mjs";

const [outfile = "dist/forewarm.js"] = process.argv.slice(2);

const { outputFiles } = await build({
  ...bundleOptions,
  entryPoints: { main: "src/main.ts", worker: "src/worker.ts" },
  // A chunk has no file of its own, so it is told the bundle's.
  define: { "import.meta.url": "bundleUrl" },
  splitting: true,
  banner: {},
  outdir: "chunks",
  write: false,
});

const chunks = {};
for (const { path, text } of outputFiles) {
  const options = { format: "cjs", minify: true, supported: { "dynamic-import": false } };
  chunks[`./${basename(path)}`] = (await transform(text, options)).code;
}

const program = `#!/usr/bin/env node
import { createRequire } from "node:module";
import { compileFunction } from "node:vm";
const chunks = ${JSON.stringify(chunks, null, 1)};
const modules = {};
const builtIn = createRequire(import.meta.url);
function load(filename) {
  if (!(filename in chunks)) return builtIn(filename);
  if (!modules[filename]) {
    const module = { exports: {} };
    compileFunction(chunks[filename], ["module", "require", "bundleUrl"], { filename })(module, load, import.meta.url);
    // Copied, since a getter on each call between chunks costs a backtest a tenth of its time. No export is reassigned.
    modules[filename] = Object.defineProperty({ ...module.exports }, "__esModule", { value: true });
  }
  return modules[filename];
}
load(process.env.FOREWARM_WORKER ? "./worker.js" : "./main.js");
`;
await mkdir(dirname(outfile), { recursive: true });
await writeFile(outfile, program, { mode: 0o755 });
