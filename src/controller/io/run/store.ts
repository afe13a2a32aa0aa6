import { createHash } from "node:crypto";
import { access, constants, mkdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { UsageError } from "../../../cli/io/errors.ts";
import { FileTable } from "../../../platform/io/file-table/table.ts";
import { steadyClock, systemClock } from "../../../platform/io/system-clock.ts";
import { MemoryTable } from "../../../platform/memory-table.ts";
import type { Log } from "../../../platform/ports.ts";
import { errorMessage } from "../../../text/failure.ts";
import { dropLease } from "../../lease.ts";
import { type Election, folderElection, unopposed } from "../election.ts";
import type { Store } from "../leader.ts";

export interface StoreChoice {
  /** Completes "Its store is ...". */
  name: string;
  /** Call it only as the leader. */
  open(): Promise<Store>;
  /** Chooses the one writer when there is no `--lease`. */
  election: Election;
}

async function inFolder(folder: string, log: Log): Promise<StoreChoice> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await access(folder, constants.W_OK);
  const open = async (): Promise<Store> => {
    const table = new FileTable(folder, systemClock, { log });
    await dropLease(table);
    return { table, sweep: (shouldRun) => table.sweep(shouldRun), settle: () => table.settle() };
  };
  return { name: folder, open, election: folderElection(folder) };
}

/** `scope` is all that tells one run's targets from another's. Each scope has a default folder of its own. */
export async function chooseStore(
  { table, store }: { table?: string; store?: string },
  scope: unknown,
  log: Log,
): Promise<StoreChoice> {
  if (table !== undefined) {
    const { dynamoTable } = await import("../../../platform/io/aws/table.ts");
    const shared = { table: dynamoTable(table) };
    return { name: `the DynamoDB table ${table}`, open: async () => shared, election: unopposed };
  }
  if (store === "") throw new UsageError("--store needs a folder, such as /var/lib/forewarm");
  if (store !== undefined) {
    return inFolder(resolve(store), log).catch((error) => {
      throw new UsageError(`--store must be a folder that can be written: ${errorMessage(error)}`);
    });
  }
  const digest = createHash("sha256").update(JSON.stringify(scope)).digest("hex").slice(0, 12);
  const home = process.env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return inFolder(join(home, "forewarm", digest), log).catch((error) => {
    log.warn("Overrides and measurements will be lost at a restart. Name a folder with --store", { error });
    const shared = { table: new MemoryTable(steadyClock(systemClock)) };
    return { name: "memory", open: async () => shared, election: unopposed };
  });
}
