import { createReadStream } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { InvalidInput, MEGABYTE } from "../input.ts";

/** The text of `file`, or of standard input for `-`. Stops reading as soon as it passes `maxBytes`. */
export async function readText(file: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new InvalidInput(`cannot be read (${(error as Error).message})`, { cause: error });
  }
  if (size > maxBytes) throw new InvalidInput(`larger than the limit of ${maxBytes / MEGABYTE} MB`);
  // Grafana's download for Excel is UTF-16, and says so in a byte-order mark.
  return legacyHookDecode(Buffer.concat(chunks));
}
