// Drives the real use cases through one seeded schedule of faults, through two ticks without any, and to an end.
import assert from "node:assert/strict";
import { dispatch } from "../../../src/controller/fit/dispatch.ts";
import { fit, fitIdentity } from "../../../src/controller/fit/fit.ts";
import { reconcile } from "../../../src/controller/tick/reconcile.ts";
import { readWorkload } from "../../../src/controller/workload.ts";
import { findDemandSource } from "../../../src/demand/find-source.ts";
import { World } from "../../../src/demo/world.ts";
import { getFit, putFit } from "../../../src/floor/fit/store.ts";
import { HOUR, MINUTE } from "../../../src/series/time.ts";
import { readTarget } from "../../../src/target/read-target.ts";
import { hasDemand } from "../../../src/target/target.ts";
import { seededRandom } from "../random.ts";
import { daily, timeOf, workerOf } from "../scenario.ts";
import { ENDINGS, endWith } from "./endings.ts";
import { DEPENDENCIES, FAULTS, faultyService, POOL_PATIENCE } from "./faulty-ports.ts";
import { ATTACKS, addHostile, forgeBase } from "./hostile.ts";
import { HOSTILE_SHARE, Ledger, PAUSED, POOL_BUDGET, TARGETS } from "./ledger.ts";
import { EDITS, edit, INTERVENTIONS, manifestOf, stepClock, suspendEverything } from "./meddlers.ts";

const FULL_FITS = 0.03;
const STUCK_MESSAGES = 320;
const PEAK = daily({ "09:00": 20, "09:20": 0 });
/** When the faults begin and end: as the floors rise, while they should be up, or until they should be down again. */
const SPANS = [
  ["08:46", "08:57"],
  ["08:48", "08:58"],
  ["08:52", "09:02"],
  ["08:55", "09:05"],
  ["08:58", "09:08"],
  ["09:03", "09:12"],
  ["09:16", "09:40"],
];

/** One schedule in this many meets no fault of a port, and is run again without its hostile tenant. */
const TWIN_EVERY = 10;

const POOL = POOL_BUDGET + HOSTILE_SHARE;
const CONFIG = {
  pools: new Map([["a100", POOL]]),
  priorities: new Map([
    ["media", 1],
    ["*", 0],
  ]),
  shares: new Map([
    ["media", POOL_BUDGET / POOL],
    ["*", HOSTILE_SHARE / POOL],
  ]),
};

/** The patient target's peak starts first, so that it has to yield to the urgent one. */
const workers = new Map(
  TARGETS.map(({ name, gpus, idleBudget, declared }) => {
    const usual = name === "patient" ? daily({ "08:50": 20, "09:20": 0 }) : PEAK;
    return [name, workerOf({ gpus, usual, today: idleBudget || declared ? daily({}) : usual })];
  }),
);

function worldAt(start, targets) {
  const world = new World(start, CONFIG);
  const depth = world.demand.depth.bind(world.demand);
  const stuck = new Set(["wasteful"]);
  world.demand.depth = async (source) => {
    const queue = await depth(source);
    return stuck.has(source.queues[0].name) ? { ...queue, inFlight: queue.inFlight + STUCK_MESSAGES } : queue;
  };
  const running = targets.map((target) => world.add({ ...workers.get(target.name), object: manifestOf(target) }));
  return { world, running, stuck };
}

/** One for each shape of history, since a fit takes as long as several schedules. */
const knownFits = new Map();

async function fitOnce(name) {
  const target = TARGETS.find((each) => each.name === name);
  const { world } = worldAt(timeOf("08:30"), [target]);
  await fit(world, world.config, `media/${name}`);
  return getFit(world.table, `media/${name}`);
}

/** Stores what a fit that met no fault would, for the target as it now stands. */
async function putKnownFit({ cluster }, table, { id, name }) {
  const shape = name === "patient" ? name : "plain";
  if (!knownFits.has(shape)) knownFits.set(shape, fitOnce(shape));
  const workload = await readWorkload(cluster, cluster.get(id));
  const target = readTarget(cluster.get(id), workload);
  if (!hasDemand(target)) return;
  const identity = fitIdentity(target, await findDemandSource(cluster, target, workload), target.settings, []);
  await putFit(table, id, { ...(await knownFits.get(shape)), ...identity });
}

/** Most requests get the known fit, through the faulty table. The rest run in full, on faulty demand too. */
async function runFit(run, id) {
  const { ports, config } = faultyService(run);
  const target = run.ledger.targets.find((each) => each.id === id);
  if (!target || (!run.calm && run.chance() < FULL_FITS)) return fit(ports, config, id);
  await putKnownFit(run.world, ports.table, target);
}

function runOf(seed, injected, blind) {
  // What happens between ticks has a stream of its own, so that it does not depend on how many calls a tick makes.
  const [random, chance] = [seededRandom(seed), seededRandom(seed + 1e9)];
  const pick = (options, draw = random) => options[Math.floor(draw() * options.length)];
  const [start, end] = pick(SPANS).map(timeOf);
  // Each schedule has a few kinds of trouble, so that none is always hidden behind another.
  const some = (options) => options.filter(() => random() < 0.4);
  const calm = seed % TWIN_EVERY === TWIN_EVERY - 1;
  const attacks = Object.keys(ATTACKS);
  const drawn = random() < 0.25 ? pick(attacks) : undefined;
  const attack = calm ? attacks.at(-1 - (Math.floor(seed / TWIN_EVERY) % attacks.length)) : drawn;
  // A few targets each, so that there is time for many schedules.
  const names = [pick(["plain", "plain", "from-zero", "watched", "wasteful", "declared"])];
  if (attack || random() < 0.3) names.push("urgent", "patient");
  const targets = TARGETS.filter(({ name }) => names.includes(name));
  const { world, running, stuck } = worldAt(start, targets);
  const [faults, failing, rate] = [some(FAULTS), calm ? [] : some(DEPENDENCIES), pick([0.02, 0.1, 0.4, 1])];
  const [edits, interventions] = [some(Object.keys(EDITS)), some(Object.keys(INTERVENTIONS))];
  if (names.includes("plain") && random() < 0.4) stuck.add("plain");
  if (names.includes("declared")) edits.push("a person edits the minimum");
  const ledger = new Ledger(world, targets);
  const run = {
    world,
    running,
    stuck,
    ledger,
    random,
    chance,
    pick,
    end,
    injected,
    edits,
    interventions,
    attack,
    calm,
    blind,
  };
  Object.assign(run, { repairs: [], faulty: true, faultsMet: 0 });
  run.note = (what) => {
    injected[what] = (injected[what] ?? 0) + 1;
  };
  run.faultFor = (dependency) =>
    run.faulty && failing.includes(dependency) && chance() < rate ? pick(faults, chance) : undefined;
  run.meddle = async (method, id) => {
    if (!run.faulty || calm) return;
    if (method === "patch" && id.startsWith("media/") && edits.length > 0 && chance() < 0.2) {
      const name = pick(edits, chance);
      run.note(`${name} between read and write`);
      await EDITS[name](
        run,
        ledger.targets.find((target) => target.id === id),
      );
    }
    if (method === "workloads" && chance() < 0.02) {
      run.note("everything is suspended during a tick");
      await suspendEverything(run);
    }
  };
  return run;
}

async function betweenTicks(run, minute) {
  const { ledger, random, pick, edits, interventions } = run;
  for (const [names, actions] of [
    [edits, EDITS],
    [interventions, INTERVENTIONS],
  ]) {
    if (names.length === 0 || random() > 0.25) continue;
    const name = pick(names);
    run.note(name);
    await actions[name](run, pick(ledger.targets));
  }
  if (edits.includes("GitOps resets the minimum") && minute % (3 * MINUTE) === 0) {
    for (const target of ledger.targets) EDITS["GitOps resets the minimum"](run, target);
  }
}

/** A failed fit goes back on the queue, as SQS would deliver it again. */
async function runFits(run) {
  const { world } = run;
  for (const id of world.fits.take()) await runFit(run, id).catch(() => world.fits.request(id));
}

async function tick(run) {
  const { world, ledger, faultsMet } = run;
  ledger.closeIdle();
  ledger.tickStart = ledger.now();
  const { ports, config } = faultyService(run, { hangs: true });
  const statuses = await reconcile(ports, config).catch((error) => {
    if (!run.faulty) throw error;
    return [];
  });
  ledger.checkStatuses(statuses);
  run.reported = statuses.length > 0;
  if (run.faultsMet !== faultsMet) return;
  ledger.openIdle(statuses);
  const declared = ledger.targets.find((target) => target.declared);
  if (declared && statuses.some(({ target, state }) => target === declared.id && state !== "failing")) {
    declared.noted = declared.own;
  }
  if (run.calm && ATTACKS[run.attack]?.forges && statuses.length > 0) forgeBase(world);
}

const DELIVERIES = {
  "a tick is on time": tick,
  "a tick is missed": async () => {},
  "a tick is late": (run) => run.world.clock.sleep(45).then(() => tick(run)),
  "a tick comes twice": (run) => tick(run).then(() => tick(run)),
  "two ticks overlap": (run) => Promise.all([tick(run), tick(run)]),
};

async function liveMinute(run, minute) {
  const { world, ledger, random, pick } = run;
  world.clock.time = Math.max(world.clock.time, minute);
  if (run.faulty) await betweenTicks(run, minute);
  if (minute % HOUR === 0 && random() < 0.1) await dispatch(faultyService(run).ports).catch(() => {});
  await runFits(run);
  const delivery = run.faulty && !run.calm && random() < 0.3 ? pick(Object.keys(DELIVERIES)) : "a tick is on time";
  run.note(delivery);
  await DELIVERIES[delivery](run);
  for (const repair of run.repairs.splice(0)) await repair();
  ledger.checkBases();
  await ledger.checkOverridesKept();
}

async function play(run) {
  const { world, running, ledger, end, attack } = run;
  for (const target of ledger.targets) await putKnownFit(world, world.table, target);
  if (attack) {
    run.note(`a tenant tries ${attack}`);
    await addHostile(world, ATTACKS[attack]);
  }
  if (run.stuck.has("plain")) run.note("messages are stuck");

  // Hangs take time, so some minutes have no tick of their own.
  const nextMinute = async () => {
    const minute = running[0].workload.now;
    await liveMinute(run, minute);
    do for (const worker of running) worker.work();
    while (running[0].workload.now < world.clock.now());
    return minute;
  };
  while (running[0].workload.now < end) await nextMinute();

  run.faulty = false;
  // Work in flight is timed by the ticks that saw it, so only where none failed must its hold be over by now.
  if (run.faultsMet > 0 || ledger.confused) run.stuck.delete("plain");
  stepClock(run, 0);
  for (const target of ledger.targets) edit(run, target, { annotations: { [PAUSED]: undefined } });
  await nextMinute();
  // A tick that began late and died still holds the lease, so the first after it may be skipped.
  if (!run.reported) await nextMinute();
  const last = await nextMinute();
  // A schedule that hung for minutes can end while the floors are falling, when no one number is right.
  const falling = last >= timeOf("09:18") && last < timeOf("09:40");
  if (!falling) await ledger.checkFloors(world.clock.now(), last < timeOf("09:18"));
  run.note(falling ? "recovery not judged" : "recovery judged");
  await endWith(run, run.pick(Object.keys(ENDINGS)));
}

/** The others get the same floors in the same minutes, and only those of its pool may wait for the tenant at all. */
function compareTwins({ ledger }, { ledger: alone }) {
  const floorsOf = ({ patches }) => patches.map(({ minute, id, floor }) => `${minute} ${id} ${floor}`).sort();
  const late = ledger.patches.find(({ after, pooled }) => after > (pooled ? POOL_PATIENCE : 0));
  ledger.check("a hostile tenant", () => {
    assert(!late, `${late?.id} waited ${late?.after} s`);
    assert(floorsOf(ledger).join() === floorsOf(alone).join(), "the others' floors differ without it");
  });
}

/** The promises that were broken, if any. `injected` counts what was done. `blind` changes what the service sees. */
export async function runSchedule(seed, injected = {}, blind = undefined) {
  const run = runOf(seed, injected, blind);
  await play(run);
  if (run.calm) {
    const twin = Object.assign(runOf(seed, {}, blind), { attack: undefined });
    await play(twin);
    compareTwins(run, twin);
  }
  return run.ledger.violations.map((violation) => `seed ${seed}: ${violation}`);
}
