import { PREFIX, readAnnotation } from "../target/annotations.ts";
import type { TargetObject } from "../target/kinds/kind.ts";
import { identifyTarget } from "../target/kinds/registry.ts";
import { isOptedIn } from "../target/read-target.ts";
import type { TargetId } from "../target/target-id.ts";

/** The longest chain of `spill-to`. It bounds the number of forecasts behind one target's floor. */
const MAX_CHAIN = 5;

/** One target's place in the `spill-to` chains. */
export interface SpillLink {
  /** Those that spill to it. */
  overflowSources: TargetObject[];
  /** Why its own `spill-to` is refused, or does nothing. */
  refusal?: string | undefined;
  warning?: string | undefined;
}

export function readSpillTarget(object: TargetObject): TargetId | undefined {
  const name = readAnnotation(object, "spill-to");
  return name && `${object.metadata.namespace}/${name}`;
}

function checkChain(start: TargetId, next: ReadonlyMap<TargetId, TargetId | undefined>): string | undefined {
  const path = [start];
  for (let id = next.get(start); id !== undefined; id = next.get(id)) {
    if (id === start)
      return `${PREFIX}spill-to makes a circle: ${[...path, id].join(" to ")}. Remove it from one of them`;
    // The circle is further on, and its own members are refused.
    if (path.includes(id)) return undefined;
    if (path.push(id) > MAX_CHAIN)
      return `${PREFIX}spill-to may lead through ${MAX_CHAIN} targets at most, with no circle`;
  }
  return undefined;
}

/** For each target that spills, or is spilled to. No link leads back to where it began. */
export function linkOverflow(objects: readonly TargetObject[]): Map<TargetId, SpillLink> {
  const optedIn = objects.filter(isOptedIn);
  const next = new Map(optedIn.map((object) => [identifyTarget(object), readSpillTarget(object)]));
  const links = new Map<TargetId, SpillLink>();
  const ensureLink = (id: TargetId): SpillLink => {
    const link = links.get(id) ?? { overflowSources: [] };
    links.set(id, link);
    return link;
  };
  for (const object of optedIn) {
    const [id, to] = [identifyTarget(object), readSpillTarget(object)];
    if (to === undefined) continue;
    const link = Object.assign(ensureLink(id), { refusal: checkChain(id, next) });
    if (!next.has(to)) link.warning = `Nothing spills over, because ${to} does not exist or is not opted in`;
    else if (!link.refusal) ensureLink(to).overflowSources.push(object);
  }
  return links;
}
