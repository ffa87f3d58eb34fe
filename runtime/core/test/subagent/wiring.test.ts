import { Context, Effect, Layer } from "effect"
import { expect, test } from "vitest"
import { SubagentWiring } from "../../src/subagent/wiring.js"

test("the flag is on only where the list names it, and its last mention decides", () => {
  const on = ["subagent_supervision", "todo, subagent_supervision ", "-subagent_supervision,subagent_supervision"]
  const off = ["", "all", "subagent_supervision_2", "subagent_supervision,-subagent_supervision"]
  expect([...on, ...off].filter((flags) => SubagentWiring.enabled(flags))).toEqual(on)
})

test("a later change is the outer one, and its dependencies come last", async () => {
  class Word extends Context.Service<Word, string>()("test/Word") {}
  const change = (name: string) => ({
    deps: [name],
    layer: (theirs: Layer.Layer<Word>) =>
      Layer.provide(
        Layer.effect(
          Word,
          Word.useSync((word) => `${name}(${word})`),
        ),
        theirs,
      ),
  })
  const base = { layer: Layer.succeed(Word, "theirs"), deps: ["theirs"] }
  const { layer, deps } = SubagentWiring.apply(SubagentWiring.apply(base, change("first")), change("second"))
  expect(await Effect.runPromise(Effect.provide(Word, layer))).toBe("second(first(theirs))")
  expect([...deps]).toEqual(["theirs", "first", "second"])
})
