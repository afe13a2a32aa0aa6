// Where a target with no `demand` annotation has its arrivals counted, going by its triggers and its pods.

import { type Matcher, parseQuery } from "../promql/parse.ts";
import { selectorsIn } from "../promql/shape.ts";
import type { TriggerSpec } from "../triggers/triggers.ts";
import { unlessRefused } from "../value-readers.ts";
import type { Workload } from "../workload.ts";
import { ROUTER } from "./names.ts";
import { PRESETS, type PresetKind } from "./presets.ts";
import { DEFAULT_SERVER, MAX_DEMAND_LENGTH, type PresetSource } from "./source.ts";

interface Clues {
  kind: PresetKind;
  metric: RegExp;
  image?: RegExp;
  /** KEDA's scaler for a broker, and the field of its metadata that gives each label. */
  scaler?: { type: RegExp; fields: Readonly<Record<string, string>> };
}

/** The first kind that a trigger reads wins. Whatever stands in front of the pods also sees the work that waits there. */
const CLUES: readonly Clues[] = [
  {
    kind: "rabbitmq",
    metric: /^rabbitmq_/,
    scaler: { type: /^rabbitmq$/, fields: { queue: "queueName", vhost: "vhostName" } },
  },
  {
    kind: "kafka",
    metric: /^kafka_consumergroup_/,
    scaler: { type: /^(apache-)?kafka$/, fields: { topic: "topic", consumergroup: "consumerGroup" } },
  },
  {
    kind: "redis-streams",
    metric: /^redis_stream_group_/,
    scaler: { type: /^redis(-cluster|-sentinel)?-streams$/, fields: { stream: "stream", group: "consumerGroup" } },
  },
  { kind: "llm-d", metric: /^(llm_d_epp|inference_(pool|objective|model|extension))_/ },
  { kind: "vllm", metric: /^vllm[:_]/, image: /vllm|llm-d-(cuda|aws|xpu|rocm|cpu)/ },
  { kind: "sglang", metric: /^sglang[:_]/, image: /sglang/ },
  { kind: "tgi", metric: /^tgi_/, image: /text-generation-inference|tgi/ },
  { kind: "triton", metric: /^nv_inference_/, image: /tritonserver/ },
];

/** Labels that only some of a server's metrics have, and so cannot select its others. */
const OWN_TO_METRIC =
  /^(__name__|le|quantile|finished_reason|reason|status|code|method|handler|endpoint|outcome|partition|priority|fairness_id|is_streaming)$/;
/** The endpoint picker puts its pool's name on its gauges, and not on its count of requests. */
const POOL_LABELS = ["name", "inference_pool"];
const LABEL = /^(?!__)[a-z_]\w*$/i;

const unescapeValue = (value: string): string => unlessRefused(() => JSON.parse(`"${value}"`) as string) ?? value;

/** The matchers of each selector or scaler by which the triggers read this kind of server. */
function listSelections({ metric, scaler }: Clues, triggers: readonly TriggerSpec[]): Matcher[][] {
  return triggers.flatMap(({ type, metadata }) => {
    if (scaler?.type.test(type)) {
      const matchers = Object.entries(scaler.fields).map(([label, field]) => {
        const value = metadata[field]?.trim() ?? "";
        const isPattern = label === "queue" && metadata.useRegex === "true";
        return { label, operator: isPattern ? "=~" : "=", value };
      });
      // Kafka's scaler takes a list of topics, or none for all of a group's.
      return [matchers.filter(({ value }) => value !== "" && !value.includes(","))];
    }
    const { expr } = type === "prometheus" ? parseQuery(metadata.query ?? "") : { expr: undefined };
    return (expr ? selectorsIn(expr) : [])
      .filter(({ name }) => metric.test(name))
      .map(({ matchers }) =>
        matchers
          .filter(({ label }) => LABEL.test(label) && !OWN_TO_METRIC.test(label))
          .map((matcher) => ({ ...matcher, value: unescapeValue(matcher.value) })),
      );
  });
}

type Selection = Pick<PresetSource, "kind" | "labels" | "matchers">;

/** With no label to go by, only series that name their pod can be told from those of other workloads. */
export const NAMES_POD: Matcher = { label: "pod", operator: "!=", value: "" };

/** What all of the selections agree on. Undefined if that could match the work of another queue or pool. */
function joinSelections(kind: PresetKind, selections: readonly Matcher[][]): Selection | undefined {
  const all = selections.flat();
  const isSame = (a: Matcher, b: Matcher): boolean => a.operator === b.operator && a.value === b.value;
  const agreed = all.filter((one) => all.every((other) => other.label !== one.label || isSame(one, other)));
  const distinct = [...new Map(agreed.map((matcher) => [matcher.label, matcher])).values()];
  const exact = distinct.filter(({ operator }) => operator === "=");
  const labels = Object.fromEntries(exact.map(({ label, value }) => [label, value]));
  const { pod, needs = [], ownLabels = [] } = PRESETS[kind];
  // A label that only some of the server's metrics have cannot be matched on all of them.
  const matchers = distinct.filter(({ label, operator }) => operator !== "=" && !ownLabels.includes(label));
  const isWhole = agreed.length === all.length && exact.length + matchers.length === distinct.length;
  const isExact =
    isWhole && needs.every((name) => name in labels) && !POOL_LABELS.some((name) => kind === "llm-d" && name in labels);
  if (!isExact && !pod) return undefined;
  if (!isExact) matchers.push(NAMES_POD);
  return { kind, labels, ...(matchers.length > 0 && { matchers }) };
}

/** The model server that a workload's pods run, going by their images, or else by the names of an HPA's metrics. */
function findOwnServer(triggers: readonly TriggerSpec[], workload: Workload | undefined): Selection | undefined {
  const images = (workload?.spec.template.spec.containers ?? []).map(
    ({ image = "" }) => image.split(/[:@](?!\d+\/)/)[0] ?? "",
  );
  const found = CLUES.find(
    ({ metric, image }) =>
      image &&
      (images.some((name) => image.test(name) && !ROUTER.test(name.split("/").at(-1) ?? "")) ||
        triggers.some(({ adapted }) => metric.test(adapted?.name ?? ""))),
  );
  return found && { kind: found.kind, labels: {}, matchers: [NAMES_POD] };
}

/** Undefined when nothing shows it. The server is the operator's, and never the one that a trigger names. */
export function inferDemand(
  triggers: readonly TriggerSpec[],
  tenant: string,
  workload: Workload | undefined,
): PresetSource | undefined {
  const [read] = CLUES.flatMap((clues) => {
    const selections = listSelections(clues, triggers);
    return (selections.length > 0 && joinSelections(clues.kind, selections)) || [];
  });
  const found = read ?? findOwnServer(triggers, workload);
  return found && JSON.stringify(found).length <= MAX_DEMAND_LENGTH
    ? { ...found, server: DEFAULT_SERVER, tenant }
    : undefined;
}
