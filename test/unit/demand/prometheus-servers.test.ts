import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parsePrometheusServers } from "../../../src/demand/io/prometheus/servers.ts";

test("without the variable there are no servers", () => {
  expect([undefined, " "].map(parsePrometheusServers)).toEqual([{}, {}]);
});

test("the manual's example is valid", () => {
  const manual = readFileSync(new URL("../../../docs/demand.md", import.meta.url), "utf8");
  expect(Object.keys(parsePrometheusServers(/```json([^`]+)```/.exec(manual)?.[1]))).toEqual(["main", "mimir", "amp"]);
});

test.each([
  ['{"main":{"bearerToken":secret}}', "FOREWARM_PROMETHEUS must be JSON"],
  ['{"main":{}}', "FOREWARM_PROMETHEUS.main: needs either url or service"],
  ['{"Main":{"url":"http://a"}}', "a name must be lower-case"],
  ['{"main":{"url":"file:///secret"}}', "main.url: must be an http or https URL"],
  ['{"main":{"url":"https://me:secret@a"}}', "main.url: must hold no user, password or query"],
  ['{"main":{"url":"http://a","token":"secret"}}', 'Unrecognized key: "token"'],
  ['{"main":{"url":"http://a","bearerToken":"secret\\n"}}', "main.bearerToken: must be printable ASCII"],
  ['{"main":{"url":"http://a","bearerToken":"secret","sigv4":"eu-west-1"}}', "but not both"],
  ['{"main":{"service":"a/b:80","bearerToken":"secret"}}', "a service takes no bearerToken"],
  ['{"main":{"service":"a/b:80/../c"}}', "must be NAMESPACE/NAME:PORT"],
])("%s is refused, and no secret is quoted", (text, reason) => {
  expect(() => parsePrometheusServers(text)).toThrow(reason);
  expect(() => parsePrometheusServers(text)).not.toThrow("secret");
});
