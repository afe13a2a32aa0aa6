/** All that is taken from a queue's URL. Its host is a tenant's text, and is never called. */
export interface SqsQueue {
  /** Undefined for the region that forewarm runs in. */
  region: string | undefined;
  /** Undefined for the account that forewarm runs in. */
  account: string | undefined;
  name: string;
}

const QUEUE_NAME = /^[\w-]{1,80}(\.fifo)?$/;
/** The SDK builds a host name from the region, so nothing else may pass for one. */
export const REGION = /^[a-z]{2,4}(-[a-z]+){1,2}-\d{1,2}$/;

/** Reads a queue's URL or its bare name. Undefined when the text is neither. */
export function parseQueue(text: string): SqsQueue | undefined {
  if (QUEUE_NAME.test(text)) return { region: undefined, account: undefined, name: text };
  if (!URL.canParse(text)) return undefined;
  const { hostname, pathname } = new URL(text);
  const [account = "", name = "", ...rest] = pathname.split("/").filter((part) => part !== "");
  if (!/^\d{12}$/.test(account) || !QUEUE_NAME.test(name) || rest.length > 0) return undefined;
  return { region: hostname.split(".").find((label) => REGION.test(label)), account, name };
}
