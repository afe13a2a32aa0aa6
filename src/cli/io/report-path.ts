import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import { UsageError } from "./errors.ts";

/** Refuses, before the slow part, a report that has nowhere to go or would replace one of the inputs. */
export async function checkReportPath(report: string, inputs: readonly string[]): Promise<void> {
  const paths = [dirname(report), report, ...inputs];
  const [folder, existing, ...read] = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  if (!folder?.isDirectory()) throw new UsageError(`--report: there is no folder ${dirname(report)}`);
  if (existing?.isDirectory()) throw new UsageError(`--report: ${report} is a folder; name a file, such as out.html`);
  if (existing && read.some((input) => input?.dev === existing.dev && input.ino === existing.ino)) {
    throw new UsageError(`--report would overwrite ${report}, which this backtest reads`);
  }
}
