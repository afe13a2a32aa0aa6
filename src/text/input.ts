/** A file that its user must correct. The message names the cause, and the line where there is one. */
export class InvalidInput extends Error {}

/** A history that `flag` would make readable. A command that lacks the flag can report the `problem` alone. */
export class NeedsFlag extends InvalidInput {
  readonly flag: string;
  readonly problem: string;

  /** With no `advice`, the problem is with the value that the flag was given. */
  constructor(flag: string, problem: string, advice?: string) {
    super(advice ? `${problem}. ${advice}` : `${flag} ${problem}`);
    this.flag = flag;
    this.problem = problem;
  }
}

export const MEGABYTE = 1024 * 1024;

/** What to call `file` in a message. */
export function inputName(file: string): string {
  return file === "-" ? "standard input" : file;
}
