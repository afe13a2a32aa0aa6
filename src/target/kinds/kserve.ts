import type { Pause } from "../target.ts";
import type { TargetObject } from "./kind.ts";

export const KSERVE = "serving.kserve.io/";
export const KSERVE_CLASS = `${KSERVE}autoscalerClass`;
const STOP = `${KSERVE}stop`;

export function readStop({ metadata }: TargetObject): Pause {
  return { raising: metadata.annotations?.[STOP]?.toLowerCase() === "true" ? STOP : undefined };
}
