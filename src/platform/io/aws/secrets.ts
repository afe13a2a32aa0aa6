import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { MINUTE, type Seconds } from "../../../series/time.ts";
import { type Cached, cached } from "../cached.ts";
import { clientOptions, failedIn } from "./client.ts";

/** A rotation leaves the old value valid for longer than this, and each read is billed. */
const KEPT_FOR: Seconds = 5 * MINUTE;

/** The text of a secret in Secrets Manager, by its name or ARN. No error quotes the text. */
export function storedSecret(id: string): Cached<string> {
  const region = id.startsWith("arn:") ? id.split(":")[3] : undefined;
  const client = new SecretsManagerClient({ ...clientOptions(), ...(region && { region }) });
  return cached(KEPT_FOR, async () => {
    const reply = await client.send(new GetSecretValueCommand({ SecretId: id })).catch(failedIn("Secrets Manager"));
    // A secret that was made from a file ends in a line break.
    const text = reply.SecretString?.trim() ?? "";
    if (/^[ -~]+$/.test(text) && !text.startsWith("{")) return text;
    throw new Error("Secrets Manager: the secret must be one line of plain text, and not JSON or binary");
  });
}
