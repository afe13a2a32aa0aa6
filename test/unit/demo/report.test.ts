import { expect, test } from "vitest";
import { renderDemo } from "../../../src/demo/report.ts";
import { MINUTE } from "../../../src/series/time.ts";

test("the demo tells the rise and the real fall, and no quiet window that ends in a fall of one", () => {
  const day =
    "0 no-peak,33 peak-ahead,34 peak-now,34 quiet-window,29 work-in-flight,33 peak-now,33 quiet-window,33 quiet-window,0 no-peak";
  const minutes = day.split(",").map((each, i) => {
    const [floor, reason] = each.split(" ");
    return { status: { at: i * MINUTE, floor: Number(floor), reason, message: "" }, ready: 1, readyAlone: 1 };
  });
  const outcome = { billedHours: 1, lateShare: 0 };
  const text = renderDemo({
    ...{ target: "demo/batch", description: "", lesson: "", peakAt: 0, throughput: 1, messages: 1, minutes },
    ...{ demand: { start: 0, step: MINUTE, values: new Float64Array(9) }, forewarm: outcome, alone: outcome },
  });
  expect(text.match(/\S+ +floor \d+ +\S+/g).map((line) => line.replace(/ +/g, " "))).toEqual([
    "00:00 floor 0 no-peak",
    "00:01 floor 33 peak-ahead",
    "00:02 floor 34 peak-now",
    "00:06 floor 33 quiet-window",
    "00:08 floor 0 no-peak",
  ]);
});
