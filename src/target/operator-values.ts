// Settings that an operator gives, as a flag or as a variable.

import { HOUR, type Seconds } from "../series/time.ts";
import { ANNOTATIONS } from "./annotations.ts";
import { GRANT_FORM, type Grants } from "./grants.ts";
import { NAMESPACE_FORM } from "./target-id.ts";
import { durationBetween, numberBetween, type ValueReader, wholeNumberBetween } from "./value-readers.ts";

/** Above any real cluster. */
const poolSize = wholeNumberBetween(0, 1_000_000, "16");

/** Reads `a=1,b=2`. Undefined if any name or value is not valid, or a name comes twice. */
function makePairsReader(
  readName: (text: string) => unknown,
  readValue: ValueReader<number>["read"],
): ValueReader<Map<string, number>>["read"] {
  return (text) => {
    const values = new Map<string, number>();
    for (const pair of text.split(",")) {
      const [name = "", given = "", ...rest] = pair.split("=").map((part) => part.trim());
      const value = readValue(given);
      if (!readName(name) || value === undefined || rest.length > 0 || values.has(name)) return undefined;
      values.set(name, value);
    }
    return values;
  };
}

const isTenant = (name: string): boolean => name === "*" || NAMESPACE_FORM.test(name);

export const PRIORITIES: ValueReader<Map<string, number>> = {
  read: makePairsReader(isTenant, ANNOTATIONS.priority.read),
  expects: "each namespace, or *, and its highest priority, once, separated by commas",
  example: "search=10,*=0",
};

export const SHARES: ValueReader<Map<string, number>> = {
  read: makePairsReader(isTenant, (text) => {
    const percent = text.endsWith("%") ? numberBetween(0, 100, "50").read(text.slice(0, -1)) : undefined;
    return percent === undefined ? undefined : percent / 100;
  }),
  expects: "each namespace, or *, and its percent of a pool, once, separated by commas",
  example: "search=75%,*=25%",
};

export const GRANTS: ValueReader<Grants> = {
  read(text): Grants | undefined {
    const grants = new Map<string, string[]>();
    for (const pair of text.split(",")) {
      const [name = "", grant = "", ...rest] = pair.split("=").map((part) => part.trim());
      if (!isTenant(name) || !GRANT_FORM.test(grant) || rest.length > 0) return undefined;
      grants.set(name, [...(grants.get(name) ?? []), grant]);
    }
    return grants;
  },
  expects: "pairs of a namespace, or *, and prometheus:NAMESPACE, sqs:QUEUE, cloudwatch:PATH or *, separated by commas",
  example: "shop=prometheus:rabbitmq,shop=sqs:jobs-*",
};

export const POOLS: ValueReader<Map<string, number>> = {
  read: makePairsReader(ANNOTATIONS.pool.read, poolSize.read),
  expects: "each pool's name and GPUs, once, separated by commas",
  example: "a100=16,l4=8",
};

export const METRIC_DELAY: ValueReader<Seconds> = durationBetween(0, HOUR, "2m");
