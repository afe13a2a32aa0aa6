import { expect, test } from "vitest";
import { jsonLine } from "../../../../src/controller/io/log.ts";

test("a line of JSON carries no character that reorders the text around it", () => {
  const line = jsonLine("info", "held: \u202Etxt.exe", { reason: "día \u2066uno" });
  expect(JSON.parse(line)).toMatchObject({ message: "held: ?txt.exe", reason: "día ?uno" });
});
