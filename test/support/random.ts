import { Random } from "../../src/series/random.ts";

/** A repeatable stream of numbers between 0 and 1. */
export function seededRandom(seed) {
  const random = new Random(seed);
  return () => random.uniform();
}
