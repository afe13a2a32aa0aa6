import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";

const MAX_FILES = 20;

const layout = readFileSync("docs/architecture.md", "utf8").split("## The layout")[1].split("```")[1];
const ORDER = [...layout.matchAll(/^ {2}([a-z-]+)\//gm)].map(([, folder]) => folder);

const entriesIn = (root, recursive) => readdirSync(root, { recursive, withFileTypes: true });
const foldersIn = (root) => entriesIn(root, false).flatMap((entry) => (entry.isDirectory() ? entry.name : []));
const filesIn = (root) =>
  entriesIn(root, true).flatMap((entry) => (entry.isFile() ? join(entry.parentPath, entry.name) : []));

/** The entry points, which lie directly in src/, come after every folder. */
function rank(path) {
  const index = ORDER.indexOf(path.split("/")[1]);
  return index < 0 ? ORDER.length : index;
}

test("the architecture lists every folder of the source, and the unit tests mirror them", () => {
  expect(ORDER.toSorted()).toEqual(foldersIn("src").toSorted());
  expect(foldersIn("test/unit").filter((folder) => !ORDER.includes(folder))).toEqual(["docs"]);
});

test("a folder imports only from those that the architecture lists above it", () => {
  const imports = filesIn("src").flatMap((file) =>
    [...readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.tsx?)"/g)].map(([, path]) => ({
      file,
      imported: join(dirname(file), path),
    })),
  );
  expect(imports.length).toBeGreaterThan(1000);
  expect(imports.filter(({ file, imported }) => rank(imported) > rank(file))).toEqual([]);
});

test(`no folder holds more than ${MAX_FILES} files`, () => {
  const folders = [...filesIn("src"), ...filesIn("test/unit")].map(dirname);
  const count = (folder) => folders.filter((each) => each === folder).length;
  expect([...new Set(folders)].filter((folder) => count(folder) > MAX_FILES)).toEqual([]);
});
