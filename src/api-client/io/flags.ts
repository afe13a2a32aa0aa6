import { type Command, Option } from "commander";
import { addKubeconfigFlags } from "../../cli/io/cluster-flags.ts";
import { flag } from "../../cli/io/flags.ts";
import { splitId } from "../../target/target-id.ts";
import type { ValueReader } from "../../target/value-readers.ts";

export interface ObjectName {
  namespace: string;
  name: string;
}

export const OBJECT_NAME: ValueReader<ObjectName> = {
  read: (text) => {
    const parts = splitId(text);
    return parts && parts.tag === undefined ? { namespace: parts.namespace, name: parts.name } : undefined;
  },
  expects: "NAMESPACE/NAME",
  example: "forewarm/forewarm",
};

export interface ApiFlags {
  api?: string;
  region?: string;
  kubeconfig?: string;
  context?: string;
  service?: ObjectName;
  serviceAccount?: ObjectName;
  json?: true;
}

/** The flags of every command that calls the API. */
export function addApiFlags(command: Command): Command {
  const service = "with no --api, the chart's Service, reached by the kubeconfig (default: forewarm/forewarm)";
  const account = "with no --api, call as this ServiceAccount and not as yourself";
  return addKubeconfigFlags(command)
    .addOption(flag("--service <namespace/name>", service, OBJECT_NAME).env("FOREWARM_SERVICE"))
    .addOption(flag("--service-account <namespace/name>", account, OBJECT_NAME))
    .addOption(new Option("--api <url>", "the stack's API, or the address that run or demo prints").env("FOREWARM_API"))
    .addOption(new Option("--region <region>", "the region to sign for, if the URL does not say").env("AWS_REGION"))
    .option("--json", "print the reply as JSON");
}
