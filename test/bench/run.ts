// forewarm run on a large fleet, on the real clock, from an empty store until a peak's floors are raised.
// It needs Linux, for /proc, and takes about two seconds a target.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { getFit } from "../../src/floor/fit/store.ts";
import { FileTable } from "../../src/platform/io/file-table/table.ts";
import { systemClock } from "../../src/platform/io/system-clock.ts";
import { alignDown, MINUTE } from "../../src/series/time.ts";
import { listStatuses } from "../../src/status/store.ts";
import { buildCli } from "../support/built-cli.ts";
import { startCluster } from "../support/rig/cluster.ts";
import { REGION } from "../support/rig/moto.ts";
import { startAws } from "./fleet/aws.ts";
import { createTargets, generateQueues, idOf, indexes, indexIn, kindOf, POOLS } from "./fleet/targets.ts";

/** About what Node gives its heap in a container of 512 MB. */
const HEAP_MB = 256;
const SAMPLE_MS = 250;

const size = Number(parseArgs({ options: { targets: { type: "string", default: "500" } } }).values.targets);
assert.ok(size >= 20 && size <= 2000 && size % 20 === 0, "--targets is a multiple of 20, up to 2000");

/** Of a process and its children, with each page that they share counted once. */
function memoryMb(pid: string): number {
  try {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    const kilobytes = (field: string) =>
      Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
    // The child's mapped files are the same Node binary as its parent's.
    const own = kilobytes("RssAnon") + (pid === root ? kilobytes("RssFile") : 0);
    return children.reduce((sum, child) => sum + memoryMb(child), own / 1024);
  } catch {
    return 0;
  }
}

let root = "";
const stops = [];
try {
  const cluster = await startCluster();
  stops.push(cluster.stop);
  await cluster.apply(readFileSync("infra/admission-policy.yaml", "utf8"));
  await createTargets(cluster, indexes(0, size));

  const startAt = systemClock.now();
  // Late enough for every first fit, and one lead time more.
  const peakAt = alignDown(startAt + 7 * MINUTE + 1.5 * size, MINUTE);
  const aws = await startAws(cluster.directory, generateQueues(startAt, peakAt));
  stops.push(aws.stop);
  Object.defineProperty(aws, "now", { get: systemClock.now });

  const store = join(cluster.directory, "store");
  const run = buildCli(cluster.directory, {
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "testing",
    AWS_SECRET_ACCESS_KEY: "testing",
    AWS_REGION: REGION,
    AWS_ENDPOINT_URL: aws.url,
    NODE_EXTRA_CA_CERTS: aws.certificate,
    NODE_OPTIONS: `--max-old-space-size=${HEAP_MB}`,
    KUBECONFIG: await cluster.kubeconfig("forewarm"),
    HOME: cluster.directory,
  }).start(["run", `--store=${store}`, `--pools=${POOLS}`]);
  stops.push(() => run.child.kill("SIGKILL"));
  root = String(run.child.pid);

  // A tick writes its lease first and last, so the file tells how long all of it took, with its report.
  const leaseTimes = () => {
    const file = readdirSync(store).find((name) => name.startsWith("lease-"));
    const lines = readFileSync(join(store, file), "utf8").trim().split("\n");
    return { writtenAt: statSync(join(store, file)).mtimeMs / 1000, writes: lines.length - 1 };
  };
  const ticks = [];
  let [peakMb, beganAt, isDone] = [0, 0, false];
  while (!isDone) {
    await sleep(SAMPLE_MS);
    assert.equal(run.child.exitCode, null, run.output.stderr);
    assert.ok(systemClock.now() < peakAt + 5 * MINUTE, `The floors were not raised in time\n${run.output.stderr}`);
    peakMb = Math.max(peakMb, memoryMb(root));
    const lease = await Promise.resolve()
      .then(leaseTimes)
      .catch(() => ({ writes: 0, writtenAt: 0 }));
    if (lease.writes % 2 === 1) beganAt = lease.writtenAt;
    if (lease.writes < 2 * (ticks.length + 1)) continue;

    const table = new FileTable(store, systemClock);
    const { entries } = await listStatuses(table);
    const fits = await Promise.all(indexes(0, size).map(async (index) => Boolean(await getFit(table, idOf(index)))));
    const peaking = entries.filter(({ target }) => kindOf(indexIn(target)).shape === "peaking");
    const tick = {
      seconds: Number((lease.writtenAt - (beganAt || alignDown(lease.writtenAt, MINUTE))).toFixed(1)),
      fitted: fits.filter(Boolean).length,
      peaksRaised: peaking.filter(({ floor }) => floor > 0).length,
      peakMb: Math.round(peakMb),
    };
    assert.deepEqual([entries.length, entries.filter(({ state }) => state === "failing")], [size, []]);
    console.log(`Tick ${ticks.push(tick)}: ${JSON.stringify(tick)}`);
    [beganAt, isDone] = [0, tick.fitted === size && tick.peaksRaised === peaking.length];
  }
  assert.doesNotMatch(run.output.stderr, /"level":"error"/);

  const bytes = readdirSync(store).reduce((sum, name) => sum + statSync(join(store, name)).size, 0);
  const slowestTickSeconds = Math.max(...ticks.map(({ seconds }) => seconds));
  const storeMb = Number((bytes / 1024 ** 2).toFixed(1));
  console.log(
    JSON.stringify({ targets: size, ticks: ticks.length, slowestTickSeconds, peakMb: Math.round(peakMb), storeMb }),
  );
} finally {
  for (const stop of stops.reverse()) await stop();
}
