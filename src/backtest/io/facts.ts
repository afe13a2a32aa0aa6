import { locate } from "../../target/kinds/registry.ts";
import { hasDemand, type Target } from "../../target/target.ts";
import type { Facts } from "../facts.ts";

/** What a backtest must know of a target besides its settings. With no target, KEDA's are assumed. */
export function factsOf(target: (Target & { refusal?: string | undefined }) | undefined): Facts {
  const kind = target && locate(target.id)?.kind;
  if (!target || !kind) return { assumed: true };
  return {
    active: target.annotations.mode === "active",
    lacksDemand: !hasDemand(target),
    refusal: target.refusal,
    kind: {
      name: kind.name,
      minimumField: ["spec", ...kind.minimum.path].join("."),
      leastMinimum: kind.minimum.least ?? 0,
      behaviorField: kind.behaviorField,
      hasTriggers: kind.apiVersion.startsWith("keda.sh/"),
      caveat: kind.caveat,
    },
  };
}
