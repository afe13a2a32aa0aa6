import { storedSecret } from "../../../platform/io/aws/secrets.ts";
import type { PrometheusServer } from "./servers.ts";

export interface Credentials {
  headers(): Promise<Record<string, string>>;
  /** After a refusal, which is how a rotated secret shows. */
  forget(): void;
}

/** The headers that the operator gave a server, with those that are kept in Secrets Manager. */
export function credentialsOf(server: PrometheusServer): Credentials {
  const { bearerToken, bearerTokenSecret, headers, headerSecrets = {} } = server;
  const given = { ...headers, ...(bearerToken && { authorization: `Bearer ${bearerToken}` }) };
  const stored = Object.entries(headerSecrets).map(([name, id]) => ({ name, prefix: "", secret: storedSecret(id) }));
  if (bearerTokenSecret)
    stored.push({ name: "authorization", prefix: "Bearer ", secret: storedSecret(bearerTokenSecret) });
  return {
    async headers(): Promise<Record<string, string>> {
      const fetched = stored.map(async ({ name, prefix, secret }) => [name, prefix + (await secret.read())]);
      return { ...given, ...Object.fromEntries(await Promise.all(fetched)) };
    },
    forget(): void {
      for (const { secret } of stored) secret.forget();
    },
  };
}
