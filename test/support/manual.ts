import { readdirSync } from "node:fs";

/** The manual's pages, as paths from the project's root. */
export const MANUAL = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
