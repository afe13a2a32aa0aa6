import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, vi } from "vitest";
import { createProgram } from "../../src/program.ts";

/** A folder that goes when the test file ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "forewarm-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  function fileOf(name: string, text: string) {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  }
  return { folder, fileOf };
}

/** Runs a command in this process, and gives what it printed. */
export async function forewarm(...args: string[]) {
  const [log, error] = ["log", "error"].map((method) => vi.spyOn(console, method).mockReturnValue());
  try {
    await createProgram().parseAsync(args, { from: "user" });
    return { stdout: log.mock.calls.join("\n"), stderr: error.mock.calls.join("\n") };
  } finally {
    for (const spy of [log, error]) spy.mockRestore();
  }
}
