import type { Command } from "commander";
import type { LoadedTarget } from "../../../cli/io/target.ts";
import type { Series } from "../../../series/series.ts";
import { withAnnotations } from "../../../target/annotations.ts";
import type { Target } from "../../../target/target.ts";
import type { TargetId } from "../../../target/target-id.ts";
import type { Skipped } from "../../report/ranking.ts";
import type { Measured } from "../measure.ts";
import { applyFlags } from "../settings.ts";

export interface Loaded extends Measured {
  target: LoadedTarget;
  history: Series;
  replicas: Series | undefined;
}

/** A target whose history is read only when its turn comes, so that a fleet's are never all in memory. */
export interface Candidate {
  id: TargetId;
  load(): Promise<Loaded>;
}

export interface Fleet {
  name: string;
  candidates: Candidate[];
  skipped: Skipped[];
}

/** A flag applies to a whole fleet, so a target's own annotations win over it. */
export function readCandidateSettings(command: Command, target: Target): Pick<Loaded, "settings" | "assumedColdStart"> {
  const { settings, assumedColdStart } = applyFlags(command, target);
  return { settings: withAnnotations(target.annotations, settings), assumedColdStart };
}
