import * as z from "zod";
import { parseQuantity } from "../quantity.ts";
import type { TriggerSpec } from "./triggers.ts";

/** What Kubernetes and KServe aim at when no metric is given. */
const DEFAULT_CPU_PERCENT = 80;

const quantity = z.union([z.string(), z.number()]).transform(String).optional();

export const targetSchema = z.object({ averageUtilization: quantity, averageValue: quantity, value: quantity });

const resourceSchema = z
  .object({ name: z.string(), container: z.string().optional(), target: targetSchema })
  .optional();
const namedSchema = z.object({ metric: z.object({ name: z.string() }), target: targetSchema }).optional();

/** One entry of an HPA's `metrics`. */
export const metricSchema = z.object({
  type: z.string(),
  resource: resourceSchema,
  containerResource: resourceSchema,
  pods: namedSchema,
  external: namedSchema,
  object: namedSchema,
});

type HpaMetric = z.infer<typeof metricSchema>;

export function cpuMetric(percent = DEFAULT_CPU_PERCENT): HpaMetric {
  return { type: "Resource", resource: { name: "cpu", target: { averageUtilization: String(percent) } } };
}

/** A quantity, as KEDA's metadata has numbers. One that cannot be read stays, for its trigger to refuse. */
export function plainNumber(text = ""): string {
  return String(parseQuantity(text) ?? text);
}

/** Google's adapter writes a metric's path with bars, and may end it in its type, as in DOMAIN|NAME|gauge. */
const withoutDomain = (name: string): string =>
  name.split("|").findLast((part) => !/^(gauge|counter|histogram|summary|unknown)(:\w+)?$/.test(part)) ?? name;

/** The trigger that KEDA would need to make this metric. */
export function metricToTrigger(metric: HpaMetric): TriggerSpec {
  const resource = metric.resource ?? metric.containerResource;
  if (resource) {
    const { averageUtilization, averageValue } = resource.target;
    const value = averageUtilization ?? averageValue ?? String(DEFAULT_CPU_PERCENT);
    return {
      type: resource.name,
      metricType: value === averageValue ? "AverageValue" : "Utilization",
      metadata: { value, ...(resource.container && { containerName: resource.container }) },
    };
  }
  const named = metric.pods ?? metric.external ?? metric.object;
  const field = named?.target.averageValue === undefined ? "value" : "averageValue";
  return {
    type: metric.type,
    name: named?.metric.name,
    // A `Pods` metric is a mean already, which the HPA does not divide again.
    metricType: field === "value" || metric.pods ? "Value" : "AverageValue",
    metadata: { [field]: plainNumber(named?.target[field]) },
    adapted: { name: withoutDomain(named?.metric.name ?? ""), field, isPerPod: metric.pods !== undefined },
  };
}
