import { expect, test } from "vitest"
import { SubagentSettings } from "#core/policy/settings"

/** From the farthest file to the nearest. */
const resolve = (...blocks) =>
  SubagentSettings.resolve(
    blocks.map((block) => ({ type: "document", info: { experimental: { subagent_supervision: block } } })),
  )

test("with no settings, alerts, rescue and the hold are on, and nothing is limited", () => {
  expect(resolve()).toEqual({
    alerts: { looping: 5, slow: 600_000, retrying: 180_000, unanswered: 300_000, steps: 150, cost: 5 },
    chosen: [],
    checks: {},
    limits: {},
    rescue: { attempts: 2, models: [] },
    holdParent: true,
    problems: [],
  })
})

test("fields merge across files, and the nearest wins", () => {
  const global = { alerts: { slow: "1h", cost: 1 }, limits: { running: 8, cost: 10 }, rescue: { models: ["a/b"] } }
  const project = { alerts: { cost: false }, limits: { cost: false, steps: "30" }, rescue: { attempts: 3 } }
  const settings = resolve(global, undefined, project, { hold_parent: false })
  expect(settings).toMatchObject({ alerts: { slow: 3_600_000, cost: undefined, looping: 5 }, chosen: ["slow"] })
  expect(settings.limits).toEqual({ running: 8, steps: 30 })
  expect(settings).toMatchObject({ rescue: { attempts: 3, models: ["a/b"] }, holdParent: false, problems: [] })
})

test("a whole group can be turned off, or on with its defaults", () => {
  const on = { alerts: { cost: 1 }, limits: { cost: 1 }, rescue: true }
  expect(resolve(on).rescue).toEqual({ attempts: 2, models: [] })
  const off = { alerts: false, limits: false, rescue: false }
  expect(resolve(on, off)).toEqual({ alerts: {}, chosen: [], checks: {}, limits: {}, holdParent: true, problems: [] })
  expect(resolve(off, { alerts: true, rescue: true })).toEqual(resolve())
  expect(resolve({ rescue: { attempts: 0 } }).rescue).toBeUndefined()
})

test("a switch may be a string, as it is from an environment variable", () => {
  const off = { rescue: "false", hold_parent: "false" }
  expect(resolve(off)).toMatchObject({ rescue: undefined, holdParent: false, problems: [] })
  expect(resolve(off, { rescue: "true", hold_parent: "true" })).toEqual(resolve())
})

test.each([
  [{ limits: { steps: 1.5 } }, "a whole number above zero"],
  [{ limits: { cost: "0x10" } }, "dollars"],
  [{ limits: { duration: 5 } }, "a duration"],
  [{ limits: true }, "an object"],
  [{ alerts: [] }, "an object"],
  [{ alerts: { looping: 1 } }, "from 2 to 20"],
  [{ rescue: { attempts: "" } }, "a whole number"],
  [{ rescue: { models: [1] } }, 'provider/model" names'],
  [{ hold_parent: "" }, "must be true"],
  [5, "an object"],
])("%j changes nothing, and its problem asks for %s", (block, expected) => {
  expect(resolve(block)).toEqual({ ...resolve(), problems: [expect.anything()] })
  expect(resolve(block).problems[0].message).toContain(expected)
})

test.each([
  ["5 minutes", 300_000],
  ["5\u00a0minutes", 300_000],
  ["5m", 300_000],
  [" 5 Min ", 300_000],
  ["90s", 90_000],
  ["1.5h", 5_400_000],
  ["200ms", 200],
])("%j is %i ms", (duration, expected) => {
  expect(resolve({ limits: { duration } }).limits.duration).toBe(expected)
})

test.each([300, "300", "", "soon", "0s", "-5m", "1h30m", "1,5h", null, {}])("%j is no duration", (slow) => {
  const settings = resolve({ alerts: { slow: "1m" } }, { alerts: { slow, cost: 2 } })
  expect(settings.alerts).toMatchObject({ slow: 60_000, cost: 2 })
  const key = "experimental.subagent_supervision.alerts.slow"
  expect(settings.problems).toEqual([{ key, refuses: false, message: expect.stringContaining('"slow": "10 minutes"') }])
})

test.each([
  [{ limits: { cost: "ten" } }, "limits.cost", true],
  [{ limits: { running: 0 } }, "limits.running", true],
  [{ limits: { treeCost: 5 } }, "limits.treeCost", true],
  [{ limits: 5 }, "limits", true],
  [{ limit: { cost: 5 } }, "limit", true],
  [{ tree_cost: 5 }, "tree_cost", true],
  [{ lmits: { cost: 5 } }, "lmits", true],
  [{ alert: { cost: 5 } }, "alert", false],
  [{ alerts: { looping: 21 } }, "alerts.looping", false],
  [{ rescue: { models: ["gpt"] } }, "rescue.models", false],
  [{ hold_parent: "yes" }, "hold_parent", false],
  [{ constructor: 1 }, "constructor", false],
])("%j is a problem of %s, and refuses launches: %s", (block, path, refuses) => {
  const key = `experimental.subagent_supervision.${path}`
  expect(resolve(block).problems).toEqual([{ key, refuses, message: expect.stringContaining(key) }])
})

test("a wrong value that a nearer file overrides is no problem", () => {
  expect(resolve({ limits: { cost: "ten" } }, { limits: { cost: 10 } }).problems).toEqual([])
})
