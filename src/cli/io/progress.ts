/** Returns to the start of the line, and erases it. */
const CLEAR_LINE = "\r\x1b[K";
const WIDTH = 30;

export interface ProgressBar {
  show(share: number): void;
  clear(): void;
}

/** It draws only on a terminal, so that a log holds none of it. */
export function progressBar(
  label: string,
  stream: Pick<NodeJS.WriteStream, "isTTY" | "write"> = process.stderr,
): ProgressBar {
  let shown = -1;
  return {
    show(share): void {
      const percent = Math.floor(share * 100);
      if (!stream.isTTY || percent <= shown) return;
      shown = percent;
      stream.write(`${CLEAR_LINE}${label} [${"#".repeat(Math.round(share * WIDTH)).padEnd(WIDTH, ".")}] ${percent}%`);
    },
    clear(): void {
      if (shown >= 0) stream.write(CLEAR_LINE);
    },
  };
}
