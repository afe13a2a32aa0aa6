// Settings that an operator gives, as a flag or as a variable.

import { HOUR, type Seconds } from "../series/time.ts";
import { ANNOTATIONS } from "./annotations.ts";
import { GRANT_FORM, type Grants } from "./grants.ts";
import { NAMESPACE_FORM } from "./target-id.ts";
import {
  durationBetween,
  mapOf,
  numberBetween,
  readPairs,
  type ValueReader,
  wholeNumberBetween,
} from "./value-readers.ts";

/** Above any real cluster. */
const poolSize = wholeNumberBetween(0, 1_000_000, "16");

const isTenant = (name: string): boolean => name === "*" || NAMESPACE_FORM.test(name);

export const PRIORITIES: ValueReader<Map<string, number>> = {
  read: mapOf(isTenant, ANNOTATIONS.priority.read),
  expects: "each namespace, or *, and its highest priority, once, separated by commas",
  example: "search=10,*=0",
};

export const SHARES: ValueReader<Map<string, number>> = {
  read: mapOf(isTenant, (text) => {
    const percent = text.endsWith("%") ? numberBetween(0, 100, "50").read(text.slice(0, -1)) : undefined;
    return percent === undefined ? undefined : percent / 100;
  }),
  expects: "each namespace, or *, and its percent of a pool, once, separated by commas",
  example: "search=75%,*=25%",
};

export const GRANTS: ValueReader<Grants> = {
  read(text): Grants | undefined {
    const pairs = readPairs(text, isTenant, (grant) => GRANT_FORM.exec(grant)?.[0]);
    const grants = new Map<string, string[]>();
    for (const [name, grant] of pairs ?? []) grants.set(name, [...(grants.get(name) ?? []), grant]);
    return pairs && grants;
  },
  expects: "pairs of a namespace, or *, and prometheus:NAMESPACE, sqs:QUEUE, cloudwatch:PATH or *, separated by commas",
  example: "shop=prometheus:rabbitmq,shop=sqs:jobs-*",
};

export const POOLS: ValueReader<Map<string, number>> = {
  read: mapOf(ANNOTATIONS.pool.read, poolSize.read),
  expects: "each pool's name and GPUs, once, separated by commas",
  example: "a100=16,l4=8",
};

export const METRIC_DELAY: ValueReader<Seconds> = durationBetween(0, HOUR, "2m");
