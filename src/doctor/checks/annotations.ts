import { ANNOTATIONS, PREFIX } from "../../target/annotations.ts";
import { getField, getList, type KubernetesObject } from "../../target/inventory.ts";
import { KEDA_PREFIX } from "../../target/kinds/keda-annotations.ts";
import { STATE_ANNOTATION } from "../../target/state.ts";
import { atAnnotation, type Problem } from "../finding.ts";
import { meant, recalled } from "../spelling.ts";
import type { Check, Found } from "../subject.ts";

export const DEMAND = `${PREFIX}demand`;
const OUR_NAMES = [...Object.keys(ANNOTATIONS), "demand"];
const OURS = OUR_NAMES.map((name) => PREFIX + name);
const SYNONYMS: readonly [RegExp, string][] = [
  [/tpot|itl|(inter|per).?(output.)?token/i, "max-token-time"],
  [/ttft|to.?first.?token|latency|^sl[oa]$/i, "max-wait"],
  [/^min.?replica/i, "base-replicas"],
  [/^max.?replica/i, "max-floor"],
];
const KEDAS = ["paused", "paused-replicas", "paused-scale-in", "paused-scale-out", "force-activation"].map(
  (name) => KEDA_PREFIX + name,
);

/** These need no valid spec. */
export function checkAnnotations(object: KubernetesObject): Problem[] {
  const names = Object.keys(object.metadata.annotations);
  return [...names.flatMap(unknownAnnotation), notOptedIn(names), badPause(object), unquotedValues(object)].flat();
}

function unknownAnnotation(name: string): Found {
  if ([...OURS, ...KEDAS, STATE_ANNOTATION].includes(name)) return [];
  const [prefix = "", rest = prefix] = name.split("/");
  const isOurs = name.startsWith("forewarm") || meant(`${prefix}/`, [PREFIX]) !== undefined;
  const own = isOurs && (SYNONYMS.find(([pattern]) => pattern.test(rest))?.[1] ?? recalled(rest, OUR_NAMES));
  // A newer KEDA may have more annotations, so only a near miss of its own is reported.
  const intended = own ? PREFIX + own : meant(name, KEDAS);
  if (!isOurs && !intended) return [];
  return {
    code: "unknown-annotation",
    severity: isOurs ? "error" : "warning",
    message: `${name} is not an annotation of ${isOurs ? "forewarm" : "KEDA"}, so it is ignored.${intended ? ` Did you mean ${intended}?` : ""}`,
    fix: intended ? `Rename it to ${intended}, or remove it.` : "Remove it.",
    at: atAnnotation(name),
  };
}

function notOptedIn(names: readonly string[]): Found {
  const setting = names.find((name) => OURS.includes(name));
  if (setting === undefined || names.includes(`${PREFIX}mode`)) return [];
  return {
    code: "not-opted-in",
    message: `${setting} is set but ${PREFIX}mode is not, so forewarm ignores this object.`,
    fix: `Add ${PREFIX}mode: observe, and change it to active once you trust its decisions.`,
    at: atAnnotation(setting),
  };
}

function unquotedValues({ source }: KubernetesObject): Problem[] {
  const ofTriggers = getList(source, "spec", "triggers").map((_, index) => ["spec", "triggers", index, "metadata"]);
  return [["metadata", "annotations"], ...ofTriggers].flatMap((path) =>
    Object.entries(Object(getField(source, ...path)))
      .filter(([, value]) => typeof value === "number" || typeof value === "boolean")
      .map(([name, value]) => ({
        code: "unquoted-value",
        message: `${name} is a ${typeof value} but must be a string, so the API server refuses the object.`,
        fix: `Write ${name}: "${value}".`,
        at: [...path, name],
      })),
  );
}

function badPause({ metadata }: KubernetesObject): Found {
  const name = `${KEDA_PREFIX}paused-replicas`;
  if (/^\d+$/.test(metadata.annotations[name] ?? "0")) return [];
  const message = `${name} must be a count of replicas, so KEDA fails on the object.`;
  return { code: "invalid-annotation", message, fix: 'Write a number, such as "0".', at: atAnnotation(name) };
}

/** An annotation in the wrong place is reported only if the autoscaler does not have it too. */
const misplaced: Check = ({ object, scaled, kind }) => {
  const places = [
    { holder: object, path: ["metadata", "labels"], words: "a label" },
    { holder: scaled, path: ["metadata", "annotations"], words: `on the ${scaled?.kind}` },
    { holder: scaled, path: ["spec", "template", "metadata", "annotations"], words: "on the pods" },
  ];
  return places.flatMap(({ holder, path, words }) =>
    [`${PREFIX}mode`, ...KEDAS]
      .filter((name) => getField(holder, ...path, name) !== undefined && !(name in object.metadata.annotations))
      .map((name) => ({
        code: name.startsWith(PREFIX) ? "not-opted-in" : "unknown-annotation",
        severity: "warning",
        message: `${name} is ${words}, where it is ignored.`,
        fix: `Move it to the annotations of the ${kind.name}.`,
        object: holder ?? object,
        at: [...path, name],
      })),
  );
};

export const ANNOTATION_CHECKS: readonly Check[] = [misplaced];
