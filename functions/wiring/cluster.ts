import { clusterVariables, readEnvironment } from "../../src/controller/io/environment.ts";
import { kubernetesApi } from "../../src/platform/io/kubernetes/api.ts";
import { eksKubeConfig } from "../../src/platform/io/kubernetes/eks.ts";
import { kubernetesCluster } from "../../src/target/io/kubernetes-cluster.ts";
import { stack } from "./stack.ts";

const {
  FOREWARM_CLUSTER: name,
  FOREWARM_CLUSTER_ENDPOINT: server,
  FOREWARM_CLUSTER_CA: caData,
  FOREWARM_NAMESPACES: namespaces,
  FOREWARM_SELECTOR: labelSelector,
} = readEnvironment(clusterVariables);

const address = server && caData ? { server, caData } : undefined;

export const kubernetes = kubernetesApi(eksKubeConfig({ name, region: stack.region, address }));
export const cluster = kubernetesCluster(kubernetes, { namespaces, labelSelector });
