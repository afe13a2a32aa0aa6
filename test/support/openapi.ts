import { stringify } from "yaml";
import * as z from "zod";
import { IDEMPOTENCY_KEY_FORM, MAX_PAGE_SIZE } from "../../src/api/io/request.ts";
import { ROUTES } from "../../src/api/io/routes.ts";
import * as shapes from "../../src/api-client/schemas.ts";
import { HTTP_STATUS } from "../../src/platform/refusal.ts";
import { recordReply, savingsListReply, savingsReply } from "../../src/savings/record-reply.ts";
import { summarySchema } from "../../src/savings/summary.ts";

const HEADER = "# Made from src/api. After changing that, run: npx vitest run test/unit/api/documents -u\n";

const NAMES = new Map([
  [shapes.targetViewSchema, "Target"],
  [shapes.decisionViewSchema, "Decision"],
  [shapes.overrideViewSchema, "Override"],
  [shapes.overrideRequestSchema, "OverrideRequest"],
  [shapes.namespaceRequestSchema, "NamespaceOverrideRequest"],
  [shapes.suspensionRequestSchema, "SuspensionRequest"],
  [shapes.targetsReply, "TargetsReply"],
  [shapes.targetReply, "TargetReply"],
  [shapes.planReply, "PlanReply"],
  [shapes.decisionsReply, "DecisionsReply"],
  [recordReply, "RecordReply"],
  [summarySchema, "Savings"],
  [savingsListReply, "SavingsListReply"],
  [savingsReply, "SavingsReply"],
  [shapes.overridesReply, "OverridesReply"],
  [shapes.changeReply, "ChangeReply"],
  [shapes.problemSchema, "Problem"],
]);

const uri = (name) => `#/components/schemas/${name}`;
const content = (schema, type = "application/json") => ({ [type]: { schema: { $ref: uri(NAMES.get(schema)) } } });

function schemas() {
  const registry = z.registry();
  for (const [schema, id] of NAMES) registry.add(schema, { id });
  const { schemas } = z.toJSONSchema(registry, {
    io: "input",
    uri,
    // Both say again what the type and the format say.
    override: ({ jsonSchema }) => {
      if (jsonSchema.format === "date-time") delete jsonSchema.pattern;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return Object.fromEntries(Object.entries(schemas).map(([name, { $schema, $id, ...schema }]) => [name, schema]));
}

const inPath = (name) => ({ name, in: "path", required: true, schema: { type: "string" } });
const timeOf = (name, description) => ({
  name,
  in: "query",
  description,
  schema: { type: "string", format: "date-time" },
});

const PARAMETERS = {
  namespace: inPath("namespace"),
  name: inPath("name"),
  id: inPath("id"),
  limit: { name: "limit", in: "query", schema: { type: "integer", minimum: 1, maximum: MAX_PAGE_SIZE } },
  cursor: { name: "cursor", in: "query", description: "The next of the page before", schema: { type: "string" } },
  from: timeOf("from", "Default: a day before to"),
  to: timeOf("to", "Only what came before this. Default: now"),
  key: { name: "Idempotency-Key", in: "header", schema: { type: "string", pattern: IDEMPOTENCY_KEY_FORM.source } },
};

function operationOf({ name, summary, path, paged, times = [], body, reply }) {
  const parameters = [
    ...(path.match(/(?<=\{)\w+/g) ?? []),
    ...(paged ? ["limit", "cursor"] : []),
    ...times,
    ...(body ? ["key"] : []),
  ];
  return {
    operationId: name,
    summary,
    parameters: parameters.map((each) => ({ $ref: `#/components/parameters/${each}` })),
    requestBody: body && { required: true, content: content(body) },
    responses: {
      200: { description: body ? "An earlier request with this key made it" : "Success", content: content(reply) },
      201: body && { description: "Created", content: content(reply) },
      default: { $ref: "#/components/responses/Problem" },
    },
  };
}

/** The text of docs/openapi.yaml. */
export function openApiDocument() {
  const paths = {};
  for (const route of ROUTES)
    paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operationOf(route) };
  const codes = Object.entries(HTTP_STATUS).map(([code, status]) => `${status} ${code}`);
  const sigv4 = { type: "apiKey", in: "header", name: "Authorization", description: "SigV4, for execute-api" };
  const document = {
    openapi: "3.1.0",
    info: { title: "forewarm", version: "1", description: "Targets, plans, decisions and overrides. See operate.md." },
    security: [{ sigv4: [] }],
    paths,
    components: {
      securitySchemes: { sigv4: { ...sigv4, "x-amazon-apigateway-authtype": "awsSigv4" } },
      parameters: PARAMETERS,
      responses: {
        Problem: {
          description: `An error, by status and code: ${codes.join(", ")}`,
          content: content(shapes.problemSchema, "application/problem+json"),
        },
      },
      schemas: schemas(),
    },
  };
  return HEADER + stringify(document, { lineWidth: 120, aliasDuplicateObjects: false });
}
