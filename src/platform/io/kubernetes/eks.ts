import { DescribeClusterCommand, EKSClient } from "@aws-sdk/client-eks";
import { KubeConfig } from "@kubernetes/client-node";
import type { Seconds } from "../../../series/time.ts";
import { clientOptions, failedIn } from "../aws/client.ts";
import { awsSigner } from "../aws/sign.ts";

/** EKS honours a token for 15 minutes whatever this says, but refuses one that claims more. */
const CLAIMED_LIFETIME: Seconds = 60;

interface Address {
  server: string;
  /** The cluster's CA, as base64 PEM. */
  caData: string;
}

export interface EksCluster {
  name: string;
  region: string;
  /** Looked up with eks:DescribeCluster when absent. */
  address?: Address | undefined;
}

async function describe({ name, region }: EksCluster): Promise<Address> {
  const { cluster } = await new EKSClient({ ...clientOptions(), region })
    .send(new DescribeClusterCommand({ name }))
    .catch(failedIn("EKS"));
  const [server, caData] = [cluster?.endpoint, cluster?.certificateAuthority?.data];
  if (!server || !caData) throw new Error(`EKS: the cluster ${name} has no endpoint yet`);
  return { server, caData };
}

/** Each call gives a KubeConfig with a fresh token: a presigned call to STS, which EKS makes to learn who we are. */
export function eksKubeConfig(cluster: EksCluster): () => Promise<KubeConfig> {
  const { name, region } = cluster;
  const signer = awsSigner("sts", region);
  const domain = region.startsWith("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
  const url = new URL(`https://sts.${region}.${domain}/?Action=GetCallerIdentity&Version=2011-06-15`);
  let { address } = cluster;
  return async () => {
    address ??= await describe(cluster);
    const signed = await signer.presign({ method: "GET", url, headers: { "x-k8s-aws-id": name } }, CLAIMED_LIFETIME);
    const token = `k8s-aws-v1.${Buffer.from(signed.href).toString("base64url")}`;
    const config = new KubeConfig();
    config.loadFromClusterAndUser({ name, ...address, skipTLSVerify: false }, { name: "forewarm", token });
    return config;
  };
}
