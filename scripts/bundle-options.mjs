import { readFile } from "node:fs/promises";

/** Puts the files that src/text/io/assets.ts reads into the bundle, as text. */
const inlineAssets = {
  name: "inline-assets",
  setup(build) {
    build.onLoad({ filter: /src[\\/]text[\\/]io[\\/]assets\.ts$/ }, async ({ path }) => {
      const reads = (await readFile(path, "utf8")).matchAll(/export const (\w+) = read\((".+")\)/g);
      const lines = [...reads].map(
        ([, name, file]) => `export { default as ${name} } from ${file} with { type: "text" };`,
      );
      return { contents: lines.join("\n") };
    });
  },
};

/** What the command line and the Lambda bundles share. */
export const bundleOptions = {
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20",
  minify: true,
  mainFields: ["module", "main"],
  // Some dependencies are CommonJS, and call require on Node's own modules.
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
  },
  plugins: [inlineAssets],
  logLevel: "warning",
};
