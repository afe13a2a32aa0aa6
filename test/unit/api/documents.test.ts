import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import { MAX_BODY_BYTES, MAX_PAGE_SIZE } from "../../../src/api/io/request.ts";
import { ROUTES, THROTTLE } from "../../../src/api/io/routes.ts";
import { MAX_FACTOR, MAX_REASON_LENGTH } from "../../../src/api-client/schemas.ts";
import { MAX_LENGTH, MAX_REACH } from "../../../src/floor/override.ts";
import { MAX_OVERRIDES, MAX_WRITES_AN_HOUR } from "../../../src/overrides/rules.ts";
import { HTTP_STATUS } from "../../../src/platform/refusal.ts";
import { DAY } from "../../../src/series/time.ts";
import { recordDecision } from "../../../src/status/store.ts";
import { gatewayTo, HOLD, portsWith, RENDER, statusOf } from "../../support/api.ts";
import { openApiDocument } from "../../support/openapi.ts";

const manual = ["docs/operate.md", "docs/security.md"].map((page) => readFileSync(page, "utf8")).join("\n");

test("the OpenAPI document is what the routes and their schemas say", async () => {
  await expect(openApiDocument()).toMatchFileSnapshot("../../../docs/openapi.yaml");
});

test("every operation in the OpenAPI document answers, in the shape that it gives", async () => {
  const { paths, components } = JSON.parse(
    JSON.stringify(parse(openApiDocument())).replaceAll("#/components/schemas/", "#/$defs/"),
  );
  const ports = await portsWith();
  await recordDecision(ports.table, statusOf());
  const call = gatewayTo(ports);
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
  );
  let id = "";
  for (const { path, method, requestBody, responses } of operations) {
    const url = path.replace("{namespace}", "media").replace("{name}", "render").replace("{id}", id);
    const { status, body } = await call(method, url, requestBody && { kind: "suspend", duration: 60, reason: "test" });
    const { schema } = responses[status].content["application/json"];
    expect(z.fromJSONSchema({ ...schema, $defs: components.schemas }).safeParse(body).error).toBeUndefined();
    id = body.override?.id ?? id;
  }
  expect(operations).toHaveLength(ROUTES.length);
});

test("the manual lists every route, every error and every limit", () => {
  const { paths, components } = parse(readFileSync("docs/openapi.yaml", "utf8"));
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(routes.sort()).toEqual(ROUTES.map(({ method, path }) => `${method} ${path}`).sort());
  const errors = [...components.responses.Problem.description.matchAll(/(\d{3}) ([a-z-]+)/g)];
  expect(Object.fromEntries(errors.map(([, status, code]) => [code, Number(status)]))).toEqual(HTTP_STATUS);
  for (const limit of [
    `${THROTTLE.rate} a second, in bursts of ${THROTTLE.burst}`,
    `${MAX_BODY_BYTES} bytes`,
    `${MAX_PAGE_SIZE} entries`,
    `${MAX_OVERRIDES} at once`,
    `${MAX_WRITES_AN_HOUR} an hour`,
    `${MAX_REASON_LENGTH} characters`,
    `${MAX_LENGTH / DAY} days`,
    `${MAX_REACH / DAY} days`,
    `0 to ${MAX_FACTOR}`,
  ])
    expect(readFileSync("docs/limits.md", "utf8")).toContain(limit);
});

const blocks = [...manual.matchAll(/```json\n(.*?)```/gs)].map(([, text]) => JSON.parse(text));

test("the manual's example of a request is accepted, and its example of an error is what is sent", async () => {
  const call = gatewayTo(await portsWith());
  const request = blocks.find(({ kind }) => kind);
  expect((await call("POST", `${RENDER}/overrides`, request)).status).toBe(201);
  const { body } = await call("POST", `${RENDER}/overrides`, { ...HOLD, replicas: 50 });
  expect(body).toEqual(blocks.find(({ code }) => code));
});

test("the manual's policy for one team lets it read and write its namespace, and reach nothing else", () => {
  const [{ Resource }] = blocks.find(({ Statement }) => Statement).Statement;
  const granted = Resource.map((arn) => new RegExp(`^${arn.split("$default/")[1].replaceAll("*", ".*")}$`));
  const allowed = (namespace, name) =>
    ROUTES.filter(({ method, path }) =>
      granted.some((form) => form.test(method + path.replace("{namespace}", namespace).replace("{name}", name))),
    );
  expect(allowed("media", "render")).toEqual(ROUTES.filter(({ path }) => path.includes("{namespace}")));
  expect([...allowed("media-2", "media"), ...allowed("namespaces", "media")]).toEqual([]);
});
