import * as z from "zod";
import { UsageError } from "../../cli/io/errors.ts";
import { hasStatus, type KubernetesApi, KubernetesError, kubernetesApi } from "../../platform/io/kubernetes/api.ts";
import { loadKubeConfig } from "../../platform/io/kubernetes/kubeconfig.ts";
import { parseStored } from "../../platform/stored.ts";
import { errorMessage } from "../../text/failure.ts";
import { problemSchema } from "../schemas.ts";
import { AUDIENCE, TOKEN_HEADER, toAudiences, userSchema } from "./caller-token.ts";
import { ApiError, type Transport } from "./client.ts";
import type { ApiFlags, ObjectName } from "./flags.ts";

/** Where the chart puts it. It is never searched for: a tenant could offer a Service of the same look, to be sent tokens. */
const DEFAULT_SERVICE: ObjectName = { namespace: "forewarm", name: "forewarm" };
/** The shortest that Kubernetes issues. */
const TOKEN_SECONDS = 600;

const OTHERWISE = "Give --api URL, or set FOREWARM_API, to the stack's API or the address that run or demo prints";

async function issueToken(api: KubernetesApi, { namespace, name }: ObjectName, audiences: string[]): Promise<string> {
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  const reply = await api({ method: "POST", path, body: { spec: { audiences, expirationSeconds: TOKEN_SECONDS } } });
  return z.object({ status: z.object({ token: z.string() }) }).parse(reply).status.token;
}

/** A token that names the kubeconfig's user. Undefined where the chart has no account for that, or it is not allowed. */
async function issueCallerToken(api: KubernetesApi, { namespace, name }: ObjectName): Promise<string | undefined> {
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  try {
    const reply = await api({ method: "POST", path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", body });
    const user = z.object({ status: z.object({ userInfo: userSchema }) }).parse(reply).status.userInfo;
    return await issueToken(api, { namespace, name: `${name}-caller` }, toAudiences(user));
  } catch (error) {
    if (hasStatus(error, 403) || hasStatus(error, 404)) return undefined;
    throw error;
  }
}

/** The token is valid only for forewarm's API. The kubeconfig's own credentials go only to the API server. */
async function obtainToken(api: KubernetesApi, service: ObjectName, named: ObjectName | undefined): Promise<string> {
  const own = named ? undefined : await issueCallerToken(api, service);
  if (own) return own;
  const account = named ?? { ...service, name: `${service.name}-cli` };
  return issueToken(api, account, [AUDIENCE]).catch((error) => {
    throw new Error(
      `No token could be had for the ServiceAccount ${account.namespace}/${account.name}. If forewarm's Service is not ` +
        `${service.namespace}/${service.name}, name it with --service. If its chart is older or has no admission policy, ` +
        `or api.reachableBy leaves you out, name an account that you may use with --service-account. ${OTHERWISE}. ${errorMessage(error)}`,
    );
  });
}

function toApiError(error: unknown, service: string): ApiError {
  if (!(error instanceof KubernetesError)) return new ApiError(errorMessage(error));
  const { status, body } = error;
  const problem = parseStored(problemSchema, body);
  if (problem) return new ApiError(problem.detail, status, problem.code);
  const meanings: Record<number, string> = {
    403: `You may not reach the Service ${service}, or it is not there. The chart's api.reachableBy says who may. ${OTHERWISE}`,
    404: `The cluster has no Service ${service}. Name forewarm's with --service. ${OTHERWISE}`,
    503: `The API server finds no ready pod behind the Service ${service}, or cannot reach it. ${error.message}`,
  };
  return new ApiError(meanings[status] ?? error.message, status);
}

/** Reaches a forewarm that runs in the cluster, through the API server's service proxy. */
export async function clusterTransport(flags: ApiFlags): Promise<Transport> {
  const { kubeconfig, context, serviceAccount, service: { namespace, name } = DEFAULT_SERVICE } = flags;
  const config = await Promise.resolve()
    .then(() => loadKubeConfig(kubeconfig, context))
    .catch((error) => {
      throw new UsageError(`${OTHERWISE}. For a forewarm in a cluster, a kubeconfig will do. ${errorMessage(error)}`);
    });
  const api = kubernetesApi(config);
  const token = await obtainToken(api, { namespace, name }, serviceAccount);
  const proxy = `/api/v1/namespaces/${namespace}/services/${name}:api/proxy`;
  return ({ path, headers, ...request }) =>
    api({ ...request, path: proxy + path, headers: { ...headers, [TOKEN_HEADER]: token } }).catch((error) => {
      throw toApiError(error, `${namespace}/${name}`);
    });
}
