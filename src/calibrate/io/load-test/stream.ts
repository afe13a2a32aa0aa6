import { createReadStream } from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import Papa from "papaparse";
import { InvalidInput, MEGABYTE } from "../../../text/input.ts";
import { printable } from "../../../text/printable.ts";

/** A file's text, a piece at a time. */
export type Text = AsyncIterable<string>;

/** Enough of a file to tell its format. */
const HEAD_LENGTH = 16_384;
/** A line of results is a few hundred bytes. */
const MAX_LINE_LENGTH = MEGABYTE;

async function* decoded(file: string): AsyncGenerator<string> {
  const raw = file === "-" ? process.stdin : createReadStream(file);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    // k6 compresses its output if the name says so. A failure of the pipeline comes out of the loop.
    for await (const chunk of file.endsWith(".gz") ? pipeline(raw, createGunzip(), () => {}) : raw) {
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8");
      yield decoder.decode(chunk, { stream: true });
    }
  } catch (error) {
    throw new InvalidInput(`cannot be read (${(error as Error).message})`, { cause: error });
  }
}

/** Opens `file`, or standard input for `-`. `text` is all of it, `head` included. */
export async function openText(file: string): Promise<{ head: string; text: Text }> {
  const pieces = decoded(file);
  let head = "";
  while (head.length < HEAD_LENGTH) {
    const { done, value } = await pieces.next();
    if (done) break;
    head += value;
  }
  async function* text(): AsyncGenerator<string> {
    yield head;
    yield* pieces;
  }
  return { head: head.slice(0, HEAD_LENGTH).trimStart(), text: text() };
}

/** The same text in pieces that end with a line. What follows the last line break is the last piece. */
async function* wholeLines(text: Text): AsyncGenerator<string> {
  let rest = "";
  for await (const raw of text) {
    const piece = raw.replace(/\r(?!\n)/g, "\n");
    const end = piece.lastIndexOf("\n") + 1;
    if (end > 0) yield rest + piece.slice(0, end);
    rest = end > 0 ? piece.slice(end) : rest + piece;
    if (rest.length > MAX_LINE_LENGTH) throw new InvalidInput(`a line is longer than ${MAX_LINE_LENGTH / MEGABYTE} MB`);
  }
  if (rest) yield rest;
}

function atLine(number: number, error: unknown): unknown {
  return error instanceof InvalidInput ? new InvalidInput(`line ${number}: ${error.message}`) : error;
}

/** `ended` is false for a last line with no line break, which a run that was killed may have cut short. */
export async function eachLine(text: Text, take: (line: string, ended: boolean) => void): Promise<void> {
  let number = 0;
  for await (const piece of wholeLines(text)) {
    const ended = piece.endsWith("\n");
    for (const line of (ended ? piece.slice(0, -1) : piece).split("\n")) {
      number++;
      try {
        take(line, ended);
      } catch (error) {
        throw atLine(number, error);
      }
    }
  }
}

/** One row of a table, by the names in its header, in any order and case. */
export interface Row {
  /** Empty where the table has no such column. */
  text(column: string): string;
  /** Undefined where the cell is empty or "N/A". */
  optional(column: string): number | undefined;
  number(column: string): number;
}

/** Gives each row that is as wide as the header. Files that were joined repeat theirs. */
export function eachRow(text: Text, take: (row: Row) => void): Promise<void> {
  let header: string[] = [];
  let cells: string[] = [];
  let number = 0;
  const refuse = (column: string): never => {
    throw new InvalidInput(`${column} is "${printable(row.text(column).slice(0, 40))}", which is not a number`);
  };
  const row: Row = {
    text: (column) => cells[header.indexOf(column.toLowerCase())]?.trim() ?? "",
    optional(column): number | undefined {
      const cell = row.text(column);
      if (cell === "" || cell === "N/A") return undefined;
      return Number.isFinite(Number(cell)) && Number(cell) >= 0 ? Number(cell) : refuse(column);
    },
    number: (column) => row.optional(column) ?? refuse(column),
  };
  const source = Readable.from(wholeLines(text));
  return new Promise<void>((resolve, reject) => {
    Papa.parse<string[]>(source, {
      delimitersToGuess: [",", ";", "\t"],
      // Cells are trimmed, so this reads CRLF too, and a file that mixes the two.
      newline: "\n",
      skipEmptyLines: "greedy",
      step({ data }): void {
        number++;
        cells = data;
        if (number === 1) header = data.map((name) => name.trim().toLowerCase());
        else if (
          data.length >= header.length &&
          data.some((cell, index) => cell.trim().toLowerCase() !== header[index])
        )
          take(row);
      },
      complete: () => resolve(),
      error: (error) => reject(atLine(number, error)),
    });
  }).finally(() => source.destroy());
}
