import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { finished } from "../sessions"

// Keeps a prompt out of the inbox until the file that it names exists.
const slowPrompt = `import { existsSync } from "node:fs"
export default {
  id: "test.slow-prompt",
  async setup(ctx) {
    await ctx.session.hook("prompt", async ({ prompt }) => {
      const file = /After (\\S+)/.exec(prompt.text)?.[1]
      while (file && !existsSync(file)) await new Promise((resolve) => setTimeout(resolve, 20))
    })
  },
}`
const lab = await sharedLab({ files: { "~/.config/opencode/plugins/slow-prompt.js": slowPrompt } })

test("a run that ends as the parent is about to prompt the child again has a result of its own", async () => {
  const root = await lab.root()
  const child = await finished(root)
  await child.prompt("One more thing.")
  const step = await child.step()
  const again = await root.spawn({ sessionID: child.id, prompt: `After ${lab.sandbox.project}/go` })
  step.text("The answer to the user.").end()
  await child.ended()
  lab.sandbox.write("go", "")
  await child.finish("The answer to the parent.")

  expect((await again.result).text).toContain("The answer to the parent.")
  expect((await root.notice(child)).text).toContain("The answer to the user.")
})
