/** A file that its user must correct. The message names the cause, and the line where there is one. */
export class InvalidInput extends Error {}

export const MEGABYTE = 1024 * 1024;

/** What to call `file` in a message. */
export function inputName(file: string): string {
  return file === "-" ? "standard input" : file;
}
