import type { Point } from "./policy.ts";

/** The points that no other beats on both counts, from the cheapest to the most punctual. */
export function findFrontier<P extends Point>(points: readonly P[]): P[] {
  const frontier: P[] = [];
  for (const point of points.toSorted((a, b) => a.billedHours - b.billedHours || a.lateShare - b.lateShare)) {
    if (point.lateShare < (frontier.at(-1)?.lateShare ?? Number.POSITIVE_INFINITY)) frontier.push(point);
  }
  return frontier;
}

/** The least `wanted` among points whose `limited` is at most `limit`, interpolating between two points. */
function least(points: readonly Point[], wanted: keyof Point, limited: keyof Point, limit: number): number | undefined {
  const frontier = findFrontier(points);
  const beyond = frontier.filter((point) => point[limited] > limit);
  const options = frontier
    .filter((point) => point[limited] <= limit)
    .flatMap((a) => [
      a[wanted],
      ...beyond.map((b) => a[wanted] + ((b[wanted] - a[wanted]) * (limit - a[limited])) / (b[limited] - a[limited])),
    ]);
  return options.length > 0 ? Math.min(...options) : undefined;
}

/** Undefined when no point is that punctual. */
export function hoursAtLateness(points: readonly Point[], lateShare: number): number | undefined {
  return least(points, "billedHours", "lateShare", lateShare);
}

/** Undefined when no point is that cheap. */
export function latenessAtHours(points: readonly Point[], billedHours: number): number | undefined {
  return least(points, "lateShare", "billedHours", billedHours);
}
