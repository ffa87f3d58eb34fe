import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentBudget } from "#core/policy/budget"
import { SubagentRemedy } from "#core/policy/remedy"

const seeded = { seed: 14, numRuns: 300 }
const cents = (max) => fc.integer({ min: 1, max }).map((each) => each / 100)

/** Takes steps of one cost as the gate lets them through. Gives what was used, and at which step the child was told. */
function runAway(limits, stepCost) {
  const at = { used: SubagentBudget.fresh("msg"), told: undefined }
  while (!SubagentBudget.reached({ ...at.used, tree_cost: at.used.cost }, limits)) {
    if (SubagentBudget.near(at.used, at.used.cost, limits)) at.told ??= at.used.steps
    at.used = { ...at.used, steps: at.used.steps + 1, cost: at.used.cost + stepCost, stepCost }
  }
  return at
}

test("a runaway child takes exactly its steps, and is told with two of them left or a tenth", () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 400 }), (steps) => {
      const { used, told } = runAway({ steps }, 0)
      expect(used.steps).toBe(steps)
      expect(steps - told).toBe(Math.min(steps, Math.max(2, Math.floor(steps / 10))))
    }),
    seeded,
  )
})

test("a cost limit is passed by less than one step, and a child with more than one step is told first", () => {
  fc.assert(
    fc.property(fc.constantFrom("cost", "tree_cost"), cents(500), cents(100), (cap, limit, stepCost) => {
      const { used, told } = runAway({ [cap]: limit }, stepCost)
      expect(used.steps).toBe(Math.ceil(Math.round(limit * 100) / Math.round(stepCost * 100)))
      expect(told !== undefined).toBe(used.steps > 1)
    }),
    seeded,
  )
})

test("with no limits nothing is reached, near or refused", () => {
  fc.assert(
    fc.property(fc.nat(), (amount) => {
      const used = { ...SubagentBudget.fresh("msg"), duration: amount, steps: amount, cost: amount, stepCost: amount }
      expect(SubagentBudget.reached({ ...used, tree_cost: amount }, {})).toBeUndefined()
      expect(SubagentBudget.near(used, amount, {})).toBeUndefined()
      expect(SubagentBudget.refusal({ limits: {}, problems: [] }, amount)).toBeUndefined()
    }),
    seeded,
  )
})

test("a task is rescued at most `attempts` times, on no model that has failed, with twice the patience each time", () => {
  const model = fc.constantFrom("a/1", "a/1#high", "b/2", "c/3", "d/4")
  const trouble = fc.constantFrom("stall", "provider.quota", "provider.rate-limit", "provider.auth", "unknown")
  fc.assert(
    fc.property(fc.nat(5), fc.array(model), fc.array(trouble), (attempts, models, troubles) => {
      const settings = { alerts: {}, rescue: { attempts, models } }
      const at = { used: SubagentBudget.fresh("msg"), models: ["a/1"], patience: [1] }
      for (const type of troubles) {
        const current = at.models.at(-1)
        const [next] = SubagentRemedy.candidates(settings, at.used, current, { type, message: "" })
        if (next) expect(["provider.quota", "provider.rate-limit"]).toContain(type)
        if (!next && !(type === "stall" && SubagentRemedy.hasAttempt(settings, at.used))) continue
        at.used = SubagentRemedy.attempted(at.used, next && current)
        at.patience.push(SubagentRemedy.patience(at.used))
        if (next) at.models.push(next.split("#")[0])
      }
      expect(at.patience).toEqual([1, 2, 4, 8, 16, 32].slice(0, Math.min(attempts + 1, at.patience.length)))
      expect(new Set(at.models).size).toBe(at.models.length)
    }),
    seeded,
  )
})
