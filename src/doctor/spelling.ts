import { distance } from "fastest-levenshtein";

/** Kubernetes' longest name. Longer text is cut, because comparing it is slow. */
const MAX_NAME_LENGTH = 317;
/** Two letters swapped are two edits. */
const MAX_TYPO_EDITS = 2;
/** Names that share fewer letters than this, such as `scale`, are alike by chance. */
const MIN_STEM = 6;

const plain = (name: string): string => name.slice(0, MAX_NAME_LENGTH).toLowerCase();

function closestWhere(
  name: string,
  known: readonly string[],
  isAlike: (edits: number, other: string) => boolean,
): string | undefined {
  const scored = known.map((other) => ({ other, edits: distance(plain(name), plain(other)) }));
  return scored.sort((a, b) => a.edits - b.edits).find(({ other, edits }) => isAlike(edits, plain(other)))?.other;
}

/** The known name that is at most two edits away from `name`. */
export function meant(name: string, known: readonly string[]): string | undefined {
  return closestWhere(name, known, (edits) => edits <= MAX_TYPO_EDITS);
}

/** As `meant`, but also for a name that is only partly right: `maxReplicas` for `maxReplicaCount`, or `pollInterval`. */
export function recalled(name: string, known: readonly string[]): string | undefined {
  const toStem = (each: string): string => plain(each).replace(/[_-]|s$/g, "");
  return closestWhere(name, known, (edits, other) => {
    const [shorter = "", longer = ""] = [toStem(name), toStem(other)].sort((a, b) => a.length - b.length);
    return edits <= Math.round(other.length / 4.5) || (shorter.length >= MIN_STEM && longer.startsWith(shorter));
  });
}
