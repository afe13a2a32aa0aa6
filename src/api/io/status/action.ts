import type * as z from "zod";
import type { ApiClient } from "../../../api-client/io/client.ts";
import type { ApiFlags } from "../../../api-client/io/flags.ts";
import { allPages, connect, listPath, show, targetPath } from "../../../api-client/io/session.ts";
import {
  decisionsReply,
  type OverrideView,
  overridesReply,
  planReply,
  targetReply,
  targetsReply,
} from "../../../api-client/schemas.ts";
import {
  cancelLines,
  decisionRows,
  factLines,
  floorLines,
  overrideLines,
  reasonKey,
  targetLines,
} from "../../../api-client/status-text.ts";
import { warn } from "../../../cli/io/errors.ts";
import { describeStaleness } from "../../../overrides/outlook.ts";
import { isBroken } from "../../../status/status.ts";
import { errorMessage } from "../../../text/failure.ts";
import { columns } from "../../../text/terminal.ts";

const DECISIONS_SHOWN = 5;

const detailSchema = targetReply.extend({
  plan: planReply.omit({ now: true }),
  overrides: overridesReply.shape.overrides,
  decisions: decisionsReply.shape.decisions,
});

/** A namespace's list leaves out suspensions of everything, so they are read from the list of one `target`. */
async function overridesIn(
  client: ApiClient,
  namespace: string | undefined,
  target: string | undefined,
): Promise<OverrideView[]> {
  const paths = [listPath(namespace), ...(namespace && target ? [targetPath(target)] : [])];
  const pages = await Promise.all(paths.map((path) => allPages(client, `${path}/overrides`, overridesReply)));
  const found = pages.flat().flatMap(({ overrides }) => overrides);
  return [...new Map(found.map((each) => [`${each.target} ${each.id}`, each])).values()];
}

export async function showTargets(namespace: string | undefined, flags: ApiFlags): Promise<void> {
  const path = listPath(namespace);
  const client = await connect(flags);
  const pages = await allPages(client, `${path}/targets`, targetsReply);
  const { now } = pages[0];
  const targets = pages.flatMap((page) => page.targets);
  const none = `No targets${namespace ? ` in ${namespace}` : ""}. The annotation forewarm.dev/mode opts a ScaledObject in. Under Flux it must be in Git, or Flux removes it.`;
  // The floors are worth showing to a caller who may not list overrides, or when one of those cannot be read.
  const overrides = flags.json
    ? []
    : await overridesIn(client, namespace, targets[0]?.target).catch(
        (error) => void warn(`Overrides are not marked: ${errorMessage(error)}`),
      );
  const lines = [
    ...targetLines(targets, overrides ?? [], now),
    "",
    ...reasonKey(targets),
    ...cancelLines(targets, overrides ?? []),
  ];
  show(flags, targetsReply, { now, targets }, targets.length > 0 ? lines : [none]);

  // When the service has stopped, saying so once is enough.
  const stopped = targets.length > 0 && describeStaleness({ at: Math.max(...targets.map(({ at }) => at)) }, now);
  const problems = targets.flatMap((each) => {
    const broken = isBroken(each);
    const stale = !stopped && describeStaleness(each, now);
    return [stale, broken && each.message, ...each.warnings].filter(Boolean).map((text) => `${each.target}: ${text}`);
  });
  problems.forEach(warn);
  if (stopped) warn(stopped);
}

function section(title: string, lines: readonly string[]): string[] {
  return lines.length > 0 ? ["", title, ...lines.map((line) => `  ${line}`)] : [];
}

export async function showTarget(id: string, flags: ApiFlags): Promise<void> {
  const path = targetPath(id);
  const client = await connect(flags);
  const get = <Reply>(part: string, schema: z.ZodType<Reply>, query?: Record<string, string>): Promise<Reply> =>
    client({ method: "GET", path: path + part, query }, schema);
  const [{ now, target }, plan, { overrides }, { decisions }] = await Promise.all([
    get("", targetReply),
    get("/plan", planReply),
    get("/overrides", overridesReply),
    get("/decisions", decisionsReply, { limit: String(DECISIONS_SHOWN) }),
  ]);
  const zone = target.timezone ?? "UTC";
  show(flags, detailSchema, { now, target, plan, overrides, decisions }, [
    ...factLines(target, overrides, now),
    ...section("Overrides", overrideLines(overrides, zone)),
    ...section("Planned floor", floorLines(plan.floors, now, zone)),
    ...section("Latest decisions", columns(decisionRows(decisions, zone))),
  ]);
  [describeStaleness(target, now) ?? [], target.warnings].flat().forEach(warn);
}
