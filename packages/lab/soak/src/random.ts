import { createHash } from "node:crypto"

/** A seeded source of choices. Work that runs side by side takes one each, so that timing does not change the draws. */
export class Random {
  private draws = 0

  constructor(private readonly seed: string | number) {}

  split(name: string | number) {
    return new Random(`${this.seed}/${name}`)
  }

  /** From `low` up to, but not including, `high`. */
  between(low: number, high: number) {
    const unit = createHash("sha256").update(`${this.seed}#${this.draws++}`).digest().readUInt32BE() / 2 ** 32
    return low + unit * (high - low)
  }

  chance(probability: number) {
    return this.between(0, 1) < probability
  }

  pick<const T>(items: readonly T[]): T {
    const item = items[Math.floor(this.between(0, items.length))]
    if (item === undefined) throw new Error("There is nothing to pick from")
    return item
  }
}
