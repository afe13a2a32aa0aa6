import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { MINUTE, type Seconds } from "../../../series/time.ts";
import { clientOptions, failedIn } from "./client.ts";

/** A rotation leaves the old value valid for longer than this, and each read is billed. */
const KEPT_FOR: Seconds = 5 * MINUTE;

export interface Secret {
  read(): Promise<string>;
  /** Makes the next read ask again, as when the value was refused. */
  forget(): void;
}

/** The text of a secret in Secrets Manager, by its name or ARN. No error quotes the text. */
export function storedSecret(id: string): Secret {
  const region = id.startsWith("arn:") ? id.split(":")[3] : undefined;
  const client = new SecretsManagerClient({ ...clientOptions(), ...(region && { region }) });
  let kept: { text: Promise<string>; until: number } | undefined;

  async function fetchText(): Promise<string> {
    const reply = await client.send(new GetSecretValueCommand({ SecretId: id })).catch(failedIn("Secrets Manager"));
    // A secret that was made from a file ends in a line break.
    const text = reply.SecretString?.trim() ?? "";
    if (/^[ -~]+$/.test(text) && !text.startsWith("{")) return text;
    throw new Error("Secrets Manager: the secret must be one line of plain text, and not JSON or binary");
  }

  const forget = (): void => {
    kept = undefined;
  };
  return {
    forget,
    read(): Promise<string> {
      if (kept && Date.now() < kept.until) return kept.text;
      const text = fetchText();
      kept = { text, until: Date.now() + KEPT_FOR * 1000 };
      text.catch(forget);
      return text;
    },
  };
}
