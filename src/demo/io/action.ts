import { writeFile } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { serveApi } from "../../api/io/serve.ts";
import { runBacktest } from "../../backtest/backtest.ts";
import { renderBacktestPage } from "../../backtest/io/output.tsx";
import { startWorkers } from "../../backtest/io/workers.ts";
import type { Runner } from "../../backtest/jobs.ts";
import { progressBar } from "../../cli/io/progress.ts";
import { outputIn } from "../../controller/io/run/output.ts";
import { systemClock } from "../../platform/io/system-clock.ts";
import { within } from "../../series/series.ts";
import { createDemo, DEMO_DAY, DEMO_RANGE, type Demo } from "../demo.ts";
import { renderDemo } from "../report.ts";
import type { SimulatedWorker } from "../worker.ts";

const INTRODUCTION = `A simulation: forewarm's real service runs for one day on a virtual clock, against simulated requests, KEDA,
HPA and pods. The workloads are generated. A pod has one GPU, and takes 5 minutes to start on a new node.`;

/** In dollars a replica-hour, so that the report has a bill to show. */
const EXAMPLE_PRICE = 4;

async function renderReport({ id, queue, settings }: SimulatedWorker, run: Runner): Promise<string> {
  const history = within(queue.arrivals, { from: DEMO_RANGE.from, to: DEMO_DAY });
  const backtest = await runBacktest(history, settings, { run });
  return renderBacktestPage(backtest, { name: id, price: EXAMPLE_PRICE, generated: true });
}

async function showDay(day: Demo): Promise<void> {
  const bar = progressBar("Simulating the day");
  const results = await day.run(async (share) => {
    bar.show(share);
    // The simulation does no I/O, so it yields here to let the backtest's thread deliver its results.
    await setImmediate();
  });
  bar.clear();
  for (const result of results) console.log(`\n${renderDemo(result)}`);
}

async function serve({ world }: Demo, port: number): Promise<void> {
  const { url, close } = await serveApi(world, port);
  console.log(`\nThe simulation goes on, a minute each second, until Ctrl-C. In another terminal, try:
  export FOREWARM_API=${url}
  forewarm status
  forewarm override hold demo/batch 20 --for 1h --reason launch\n`);
  const { print } = outputIn("text");
  while (world.clock.now() < DEMO_RANGE.to) {
    print(await world.tick());
    await systemClock.sleep(1);
  }
  await close();
}

export async function demo({ report, port }: { report: string | false; port?: number }): Promise<void> {
  console.log(INTRODUCTION);
  const day = createDemo();
  const batch = day.workers.at(-1);
  const thread = startWorkers(1);
  try {
    const [page] = await Promise.all([report && batch && renderReport(batch, thread.run), showDay(day)]);
    if (report && batch && page) {
      await writeFile(report, page);
      console.log(
        `\nWrote ${report}, a backtest of ${batch.id}. For one of your own history: forewarm backtest --help`,
      );
    }
  } finally {
    await thread.stop();
  }
  if (port !== undefined) await serve(day, port);
}
