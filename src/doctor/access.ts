import type { Kind } from "../target/kinds/kind.ts";
import { SCALED_OBJECT } from "../target/kinds/scaled-object.ts";
import { WORKLOAD_APIS } from "../target/workload.ts";
import type { Problem } from "./finding.ts";

export interface Permission {
  verb: string;
  group: string;
  resource: string;
  /** Of any name, when absent. */
  name?: string;
  /** Completes "forewarm cannot". */
  purpose: string;
}

/** What the service needs of infra/rbac.yaml, for targets of these kinds, with these ConfigMaps and workloads. */
export function permissionsFor(
  kinds: readonly Kind[],
  configMaps: readonly string[],
  workloadKinds: readonly unknown[],
): Permission[] {
  const on = ({ apiVersion, plural }: Pick<Kind, "apiVersion" | "plural">): Pick<Permission, "group" | "resource"> => ({
    group: apiVersion.replace(/\/.*/, ""),
    resource: plural,
  });
  return [
    ...[...new Set([SCALED_OBJECT, ...kinds])].map((kind) => ({
      verb: "list",
      ...on(kind),
      purpose: "find its targets",
    })),
    ...[...new Set(kinds)].map((kind) => ({ verb: "patch", ...on(kind), purpose: "raise a floor in active mode" })),
    ...Object.entries(WORKLOAD_APIS)
      .filter(([kind, apiVersion]) => apiVersion === "apps/v1" || workloadKinds.includes(kind))
      .map(([kind, apiVersion]) => ({
        verb: "list",
        ...on({ apiVersion, plural: `${kind.toLowerCase()}s` }),
        purpose: "count ready replicas",
      })),
    { verb: "list", group: "", resource: "pods", purpose: "measure cold starts" },
    { verb: "create", group: "events.k8s.io", resource: "events", purpose: "say on an object why its floor moved" },
    ...configMaps.map((name) => ({
      verb: "get",
      group: "",
      resource: "configmaps",
      name,
      purpose: `follow queueURLFromEnv into ${name}`,
    })),
  ];
}

/** The Kubernetes group of the Lambdas, which infra/rbac.yaml and admission-policy.yaml name. */
export const SERVICE_GROUP = "forewarm";
/** The chart's ServiceAccount, as the manual installs it. A permission counts if either it or the group has it. */
export const CHART_USER = "system:serviceaccount:forewarm:forewarm";

const SERVICE = `the group ${SERVICE_GROUP} nor the chart's ServiceAccount`;
const GRANT = "Apply infra/rbac.yaml, or check the chart's values kinds and namespaces.";

/** What one identity may not do in one namespace. */
export interface AccessReview {
  /** Only an administrator may ask what the service may do. For anyone else, their own credentials are reviewed. */
  who: "service" | "caller";
  namespace: string;
  denied: Permission[];
  allowsAny: boolean;
}

export function missingPermissions({ who, namespace, denied, allowsAny }: AccessReview, isActive: boolean): Problem[] {
  const code = "missing-permission";
  if (who === "service" && !allowsAny) {
    const message = `Neither ${SERVICE} may do anything in ${namespace}, so only forewarm run can work there.`;
    const fix = `${GRANT} If the chart has another name or namespace, run the doctor as its ServiceAccount.`;
    return [{ code, severity: "warning", message, fix }];
  }
  const mayNot = who === "service" ? `Neither ${SERVICE} may` : "These credentials may not";
  return denied.map(({ verb, resource, name, purpose }) => ({
    code,
    severity: resource === "events" || (verb === "patch" && !isActive) ? "warning" : "error",
    message: `${mayNot} ${verb} ${resource} in ${namespace}, so forewarm cannot ${purpose}.`,
    fix: name
      ? `Allow it with a Role in ${namespace}, or with the chart's value configMaps.`
      : `${GRANT}${who === "caller" ? " The role must be bound to this identity." : ""}`,
  }));
}
