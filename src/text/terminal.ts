/** Rows of equal length as lines, each column flush left. With `hasFigures`, all but the first are flush right. */
export function columns(rows: readonly string[][], hasFigures = false): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell[hasFigures && column > 0 ? "padStart" : "padEnd"](widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** Whole from 100 up, and three digits below. With no separators, so that it can be pasted into a flag. */
export const brief = (value: number): string => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
