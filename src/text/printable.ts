/** One line that cannot move the cursor, or reorder what is around it. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, "?");
}

export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

/** JSON whose strings are printable, for a log or an event that is passed on to people. */
export function printableJson(value: object): string {
  return JSON.stringify(value, (_, each) => (typeof each === "string" ? printableLines(each) : each));
}
