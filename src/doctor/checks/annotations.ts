import { ANNOTATIONS, PREFIX, readAnnotations } from "../../target/annotations.ts";
import { getField, getList, type KubernetesObject } from "../../target/inventory.ts";
import { KEDA_PREFIX } from "../../target/kinds/keda-annotations.ts";
import { readDemand } from "../../target/metrics/read-demand.ts";
import { readState } from "../../target/minimum.ts";
import { STATE_ANNOTATION } from "../../target/state.ts";
import { atAnnotation, type Problem } from "../finding.ts";
import { meant, nearest } from "../spelling.ts";
import { type Check, type Found, whyInvalid } from "../subject.ts";

export const DEMAND = `${PREFIX}demand`;
const OURS = [...Object.keys(ANNOTATIONS).map((name) => PREFIX + name), DEMAND];
/** Other names for the two limits on latency. */
const SYNONYMS: readonly [RegExp, string][] = [
  [/tpot|itl|(inter|per).?(output.)?token/i, `${PREFIX}max-token-time`],
  [/ttft|to.?first.?token|latency|^sl[oa]$/i, `${PREFIX}max-wait`],
];
const KEDAS = ["paused", "paused-replicas", "paused-scale-in", "paused-scale-out", "force-activation"].map(
  (name) => KEDA_PREFIX + name,
);

/** Why the service would refuse `object` for its annotation `name`. */
export function whyRefused(object: KubernetesObject, name: string): string | undefined {
  const text = object.metadata.annotations[name] ?? "";
  if (name === STATE_ANNOTATION) return whyInvalid(() => readState(object));
  return whyInvalid(() => (name === DEMAND ? readDemand(text.trim()) : readAnnotations({ [name]: text })));
}

/** These need no valid spec. */
export function checkAnnotations(object: KubernetesObject): Problem[] {
  const names = Object.keys(object.metadata.annotations);
  return [
    ...names.flatMap((name) => invalidAnnotation(object, name)),
    ...names.flatMap(unknownAnnotation),
    notOptedIn(names),
    badPause(object),
    unquotedValues(object),
  ].flat();
}

function invalidAnnotation(object: KubernetesObject, name: string): Found {
  const refusal = whyRefused(object, name);
  if (refusal === undefined) return [];
  const message = `${refusal}. Until it is corrected, forewarm does not pre-warm this workload.`;
  return { code: "invalid-annotation", message, fix: `Correct or remove ${name}.`, at: atAnnotation(name) };
}

function unknownAnnotation(name: string): Found {
  if ([...OURS, ...KEDAS, STATE_ANNOTATION].includes(name)) return [];
  const [prefix = "", rest = prefix] = name.split("/");
  const isOurs = name.startsWith("forewarm") || meant(`${prefix}/`, [PREFIX]) !== undefined;
  // A newer KEDA may have more annotations, so only a near miss of its own is reported.
  const synonym = SYNONYMS.find(([pattern]) => pattern.test(rest))?.[1];
  const intended = isOurs ? (synonym ?? nearest(PREFIX + rest, OURS)) : meant(name, KEDAS);
  if (intended === undefined) return [];
  return {
    code: "unknown-annotation",
    severity: isOurs ? "error" : "warning",
    message: `${name} is not an annotation of ${isOurs ? "forewarm" : "KEDA"}, so it is ignored. Did you mean ${intended}?`,
    fix: `Rename it to ${intended}, or remove it.`,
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
