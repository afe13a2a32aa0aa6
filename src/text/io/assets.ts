import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

// A bundle has no files beside it, so scripts/bundle-options.mjs turns each `read` below into the text itself.
const read = (specifier: string): string => readFileSync(createRequire(import.meta.url).resolve(specifier), "utf8");

export const UPLOT_SCRIPT = read("uplot/dist/uPlot.iife.min.js");
export const UPLOT_STYLE = read("uplot/dist/uPlot.min.css");
export const PAGE_SCRIPT = read("./page/charts.js");
export const PAGE_STYLE = read("./page/style.css");
