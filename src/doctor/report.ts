import { printable } from "../text/printable.ts";
import { type Examination, type Finding, SEVERITIES } from "./finding.ts";

/** A finding with its place, if it is in a file. */
export interface Placed extends Finding {
  place?: { file: string; line: number } | undefined;
}

type Format = (findings: readonly Placed[], checked: Examination["checked"]) => string;

const some = (count: number, noun: string): string => `${count} ${noun}${count === 1 || noun === "info" ? "" : "s"}`;

function summarize(findings: readonly Finding[], checked: Examination["checked"]): string {
  const kinds = checked.map(({ kind }) => kind);
  const objects = [...new Set(kinds)].map((kind) => some(kinds.filter((each) => each === kind).length, kind));
  const counts = SEVERITIES.map((level) => some(findings.filter(({ severity }) => severity === level).length, level));
  return `Checked ${objects.join(", ") || "0 ScaledObjects"}: ${findings.length > 0 ? counts.join(", ") : "no findings"}.`;
}

/** Names come from manifests, and must not reach a terminal as control codes. */
const text: Format = (findings, checked) => {
  const blocks = findings.map(({ target, severity, code, message, fix, place }) =>
    [
      `${target}: ${severity} ${code}`,
      `  ${message}`,
      `  Fix: ${fix}`,
      ...(place ? [`  At ${place.file}:${place.line}`] : []),
      "",
    ]
      .map(printable)
      .join("\n"),
  );
  return [...blocks, summarize(findings, checked)].join("\n");
};

const json: Format = (findings) =>
  JSON.stringify(
    findings.map(({ target, code, severity, message, fix }) => ({ target, code, severity, message, fix })),
    null,
    2,
  );

const describeFinding = ({ target, message, fix }: Finding): string => printable(`${target}: ${message} Fix: ${fix}`);

/** GitHub Actions' workflow commands, in which a line break would begin another. */
const github: Format = (findings, checked) => {
  const escaped = (value: string, special: RegExp): string => printable(value).replace(special, encodeURIComponent);
  const commands = findings.map((finding) => {
    const { severity, code, place } = finding;
    const where = place ? `file=${escaped(place.file, /[%:,]/g)},line=${place.line},` : "";
    return `::${severity === "info" ? "notice" : severity} ${where}title=${code}::${escaped(describeFinding(finding), /%/g)}`;
  });
  return [...commands, summarize(findings, checked)].join("\n");
};

function toSarifLocation({ target, place }: Placed): object {
  const logicalLocations = [{ fullyQualifiedName: target, kind: "resource" }];
  if (!place) return { logicalLocations };
  const path = place.file.split("/").map(encodeURIComponent).join("/");
  const uri = path.startsWith("/") ? `file://${path}` : path;
  return { physicalLocation: { artifactLocation: { uri }, region: { startLine: place.line } }, logicalLocations };
}

const sarif: Format = (findings) => {
  const codes = [...new Set(findings.map(({ code }) => code))];
  const rules = codes.map((id) => ({ id, shortDescription: { text: id.replaceAll("-", " ") } }));
  const results = findings.map((finding) => ({
    ruleId: finding.code,
    ruleIndex: codes.indexOf(finding.code),
    level: finding.severity === "info" ? "note" : finding.severity,
    // SARIF takes [text](place) for a link.
    message: { text: describeFinding(finding).replace(/\[([^[\]]*)\]\(/g, "\\[$1\\](") },
    locations: [toSarifLocation(finding)],
  }));
  const runs = [{ tool: { driver: { name: "forewarm", rules } }, results }];
  return JSON.stringify({ $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs }, null, 2);
};

export const FORMATS = { text, json, sarif, github };
