export interface Weighted {
  weight: number;
}

/** `value`, unless it is NaN. */
export function orElse(value: number, fallback: number): number {
  return Number.isNaN(value) ? fallback : value;
}

export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let index = 0; index < values.length; index++) total += values[index] ?? 0;
  return total;
}

/** The highest value from index `from` up to `to`, and at least 0. NaN is left out. */
export function highest(values: ArrayLike<number>, from = 0, to = values.length): number {
  let most = 0;
  for (let index = Math.max(0, from); index < Math.min(values.length, to); index++) {
    most = Math.max(most, values[index] || 0);
  }
  return most;
}

/** As `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T, Key>(items: readonly T[], findKey: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = findKey(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

export function dot(a: readonly number[], b: readonly number[]): number {
  let total = 0;
  for (let index = 0; index < a.length; index++) total += (a[index] ?? 0) * (b[index] ?? 0);
  return total;
}

/** The value that `share` of `values` lie below. NaN is left out, and is the result if nothing is left. */
export function quantile(values: readonly number[], share: number): number {
  const sorted = values.filter((value) => !Number.isNaN(value)).sort((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(share * sorted.length))] ?? Number.NaN;
}

export function totalWeight(items: readonly Weighted[]): number {
  let total = 0;
  for (const item of items) total += item.weight;
  return total;
}

/** Items whose value is NaN are left out. */
export function weightedMean<T extends Weighted>(items: readonly T[], measure: (item: T) => number): number {
  let total = 0;
  let weight = 0;
  for (const item of items) {
    const value = measure(item);
    if (Number.isNaN(value)) continue;
    total += item.weight * value;
    weight += item.weight;
  }
  return total / weight;
}

/** A copy, highest first. An insertion sort: the lists are short, and each decision sorts several. */
export function byPeak<T extends { peak: number }>(items: readonly T[]): T[] {
  const result: T[] = [];
  for (const item of items) {
    let place = result.length;
    for (; place > 0 && (result[place - 1] as T).peak < item.peak; place--) result[place] = result[place - 1] as T;
    result[place] = item;
  }
  return result;
}

/** The index at which `share` of the weight has been passed. */
export function indexAtShare(items: readonly Weighted[], share: number): number {
  let remaining = share * totalWeight(items);
  for (let index = 0; index < items.length; index++) {
    remaining -= items[index]?.weight ?? 0;
    if (remaining <= 0) return index;
  }
  return items.length - 1;
}

export function weightedMedian<T extends Weighted>(items: readonly T[], measure: (item: T) => number): number {
  const sorted = items.toSorted((a, b) => measure(b) - measure(a));
  const middle = sorted[indexAtShare(sorted, 0.5)];
  return middle ? measure(middle) : Number.NaN;
}

/** The share of Student's t distribution with four degrees of freedom, scaled by `width`, that lies below `gap`. */
export function studentShareBelow(gap: number, width: number): number {
  const bounded = gap / Math.sqrt(width * width + (gap * gap) / 4);
  return 0.5 + 0.375 * bounded * (1 - (bounded * bounded) / 12);
}
