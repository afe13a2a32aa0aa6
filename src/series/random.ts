/** The size of the table that `normal` draws from. It must be a power of two. */
const NORMALS = 1 << 14;

/** Past this many trials, a binomial is as good as normal. */
const FEW_TRIALS = 24;

/** A repeatable stream of random numbers, by Marsaglia's xorshift. */
export class Random {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed + 1, 0x9e3779b1) | 1;
    for (let warmUp = 0; warmUp < 8; warmUp++) this.bits();
  }

  /** Above 0 and below 1. */
  uniform(): number {
    return (this.bits() >>> 0) / 2 ** 32;
  }

  /** Standard normal. It is looked up, since a run draws millions. */
  normal(): number {
    return normals[(this.bits() >>> 9) & (NORMALS - 1)] ?? 0;
  }

  /** With a mean of 1, as the sum of exponential `stages`. */
  erlang(stages: number): number {
    let product = 1;
    for (let stage = 0; stage < stages; stage++) product *= this.uniform();
    return -Math.log(product) / stages;
  }

  binomial(trials: number, chance: number): number {
    if (chance >= 1) return trials;
    const mean = trials * chance;
    if (trials > FEW_TRIALS && mean > FEW_TRIALS / 4) {
      return Math.max(0, Math.min(trials, Math.round(mean + Math.sqrt(mean * (1 - chance)) * this.normal())));
    }
    let successes = 0;
    let mass = (1 - chance) ** trials;
    for (let left = this.uniform() - mass; left > 0 && successes < trials; left -= mass) {
      mass *= ((trials - successes) * chance) / (++successes * (1 - chance));
    }
    return successes;
  }

  poisson(mean: number): number {
    // A binomial of many unlikely trials.
    const trials = Math.ceil(1000 * mean) + 1000;
    return this.binomial(trials, mean / trials);
  }

  private bits(): number {
    let { state } = this;
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    this.state = state;
    return state;
  }
}

const normals = new Float32Array(NORMALS);
{
  const random = new Random(0);
  for (let index = 0; index < NORMALS; index += 2) {
    const value = Math.sqrt(-2 * Math.log(random.uniform())) * Math.cos(2 * Math.PI * random.uniform());
    normals.set([value, -value], index);
  }
}
