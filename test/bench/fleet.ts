// The packaged functions on a large fleet. docs/benchmarks.md has the method. It needs Linux, for /proc.
import assert from "node:assert/strict";
import { parseArgs } from "node:util";
import { alignDown, MINUTE } from "../../src/series/time.ts";
import { bill } from "./fleet/bill.ts";
import { createHostile } from "./fleet/hostile.ts";
import { importTimes } from "./fleet/imports.ts";
import {
  printBill,
  printFits,
  printLandings,
  printQuotas,
  printTable,
  printTicks,
  rounded,
  sum,
} from "./fleet/print.ts";
import { rehearse } from "./fleet/rehearsal.ts";
import { startStack } from "./fleet/stack.ts";
import { generateQueues, poolOf } from "./fleet/targets.ts";
import { hangCloudWatch, hangTargets, measureFleet, playTicks, tenOf } from "./fleet/ticks.ts";

const options = { targets: { type: "string", default: "1000" }, hangs: { type: "boolean" } } as const;
const { targets, hangs } = parseArgs({ options }).values;
const size = Number(targets);
assert.ok(size >= 200 && size <= 5000 && size % 200 === 0, "--targets is a multiple of 200, up to 5000");

// The API server dates pods by the real clock, so the measured tick is played a few minutes from now.
const peakAt = alignDown(Date.now() / 1000, 5 * MINUTE) + 15 * MINUTE;
const startAt = peakAt - 30 * MINUTE;

async function printHangs(rig, rehearsal, tick) {
  const ten = tenOf(size);
  const { tick: hung } = await playTicks(rig, rehearsal, () => hangTargets(rig, ten));
  const { tick: blind } = await playTicks(rig, rehearsal, hangCloudWatch);
  assert.ok(blind.landed.size >= size / 5, "Past days alone raise every floor that is due");
  const pool = poolOf(ten.at(-1));
  const isOther = (index: number) => !ten.includes(index) && poolOf(index) !== pool;
  const isMate = (index: number) => !ten.includes(index) && poolOf(index) === pool;
  printTicks([
    ["Ten targets hang", hung],
    ["CloudWatch hangs", blind],
  ]);
  printLandings([
    ["The others, when none hangs", tick, isOther],
    ["The others, when ten hang", hung, isOther],
    ["The pool of one of them, when none hangs", tick, isMate],
    ["The pool of one of them, when ten hang", hung, isMate],
    ["All, when CloudWatch hangs", blind, () => true],
  ]);
  const failing = ({ statuses }) => statuses.filter(({ state }) => state === "failing").length;
  console.log(`Targets that failed: ${failing(hung)} when ten hang, ${failing(blind)} when CloudWatch hangs\n`);
}

const stops = [];
try {
  const rig = await startStack(stops, generateQueues(startAt, peakAt));
  printTable(
    "Milliseconds to import",
    importTimes(rig).map(([file, time]) => [file, Math.round(time)]),
  );
  const rehearsal = await rehearse(rig, startAt, peakAt);
  printFits(rehearsal.fits, rehearsal.rows);

  const tenth = await measureFleet(rig, rehearsal, size / 10);
  await createHostile(rig.cluster);
  const fleet = await measureFleet(rig, rehearsal, size);
  const { tick, first, reconcile } = fleet;
  printTicks([
    [`${tenth.size} targets`, tenth.tick],
    [`${size} targets, and ten hostile`, tick],
    [`${size}, all new to a new process`, first],
  ]);
  console.log(`The function has ${reconcile.memoryMb} MB, ${reconcile.timeout} seconds and 1024 files\n`);
  printQuotas(tick.meter);

  rig.aws.fitRequests.length = 0;
  const dispatch = await rig.start("Dispatch").invoke({}, rehearsal.raiseAt);
  assert.equal(rig.aws.fitRequests.length, size + 10);
  if (hangs) await printHangs(rig, rehearsal, tick);

  const lines = bill(fleet, dispatch, rehearsal.fits.runs);
  printBill(lines);
  console.log(
    JSON.stringify({
      targets: size,
      floorsChanged: tick.landed.size,
      tickSeconds: rounded(tick.seconds),
      peakRssMb: Math.round(tick.peakRssMb),
      dollarsPerTargetMonth: rounded(sum(lines.map(({ dollars }) => dollars))),
    }),
  );
} finally {
  for (const stop of stops.reverse()) await stop();
}
