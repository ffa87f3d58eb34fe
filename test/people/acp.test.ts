import { spawn } from "node:child_process"
import { Readable, Writable } from "node:stream"
import { client, methods, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk"
import { expect, onTestFinished, test } from "vitest"
import { nesting, stallAfter } from "#lab/config"
import { ownLab } from "#lab/vitest"

const META = "opencode/subagent-alert"

test("an editor is shown a stall within a turn, an alert between turns, a question, and the command of a check", async () => {
  const lab = await ownLab({
    serve: false,
    config: [
      nesting,
      stallAfter("3 seconds"),
      { experimental: { subagent_supervision: { alerts: { unanswered: "1 second" } } } },
      { permissions: [{ action: "shell", resource: "npm *", effect: "ask" }] },
    ],
  })
  const launch = lab.launch()
  const cwd = lab.sandbox.project
  const agent = spawn(launch.binary, ["acp"], { cwd, env: lab.sandbox.env(launch), stdio: ["pipe", "pipe", "ignore"] })
  onTestFinished(() => void agent.kill())
  const updates = []
  const asks = []
  const alerts = () => updates.filter(({ update }) => update._meta?.[META])
  const alert = (kind) =>
    lab.poll(`the alert ${kind}`, () => alerts().find((each) => each.update._meta[META].kind === kind))

  await client({ name: "editor" })
    .onNotification(methods.client.session.update, ({ params }) => void updates.push(params))
    .onRequest(methods.client.session.requestPermission, ({ params }) => new Promise(() => asks.push(params.toolCall)))
    .connectWith(ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(agent.stdout)), async (editor) => {
      await editor.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} })
      const { sessionId } = await editor.request(methods.agent.session.new, { cwd, mcpServers: [] })
      async function delegate(text, input) {
        const step = lab.model.take((request) => request.sessionID === sessionId && request.text.includes(text))
        const turn = editor.request(methods.agent.session.prompt, { sessionId, prompt: [{ type: "text", text }] })
        ;(await step).call("subagent", { agent: "general", prompt: "Do it.", ...input }).end()
        return { turn, step: await lab.model.take((request) => request.parentID === sessionId) }
      }

      const audit = await delegate("Audit it.", { description: "Audit `![x](y)\n\x1b[31mred" })
      const stall = await alert("stalled")
      expect(stall).toMatchObject({ sessionId, update: { sessionUpdate: "agent_message_chunk" } })
      expect(stall.update.content.text).toMatch(/stalled.*`Audit '!\[x\]\(y\) red`/)
      expect(stall.update.content.text).toContain(`opencode-supervise subagent show ${audit.step.request.sessionID}`)
      // No turn is held for a child, because an editor takes no prompt during a turn.
      expect(await audit.turn).toMatchObject({ stopReason: "end_turn" })
      audit.step.text("Audited.").end()

      const bump = await delegate("Bump it.", { description: "Bump", background: true })
      expect(await bump.turn).toMatchObject({ stopReason: "end_turn" })
      bump.step.call("shell", { command: "npm version minor" }).end()
      expect((await alert("unanswered")).update.content.text).toContain("`Bump`")
      expect(alerts().filter((each) => each.update.messageId === stall.update.messageId)).toHaveLength(1)

      // Nor is it held through a subagent that it waits for.
      const manager = await delegate("Manage it.", { description: "Manage", agent: "manager" })
      manager.step.call("subagent", { agent: "general", description: "Leaf", prompt: "Do it.", background: true }).end()
      const next = await lab.model.take((request) => request.sessionID === manager.step.request.sessionID)
      next.text("It goes on.").end()
      expect(await manager.turn).toMatchObject({ stopReason: "end_turn" })

      const check = "npm test && npm run lint > lint.log"
      const migrate = await delegate("Migrate it.", { description: "Migrate", background: true })
      migrate.step.call("ask_parent", { question: "Drop the column?" }).end()
      expect((await alert("question")).update.content.text).toMatch(/`Migrate`.*`Drop the column\?`/)

      const checked = await delegate("Check it.", { description: "Check", check })
      checked.step.text("Done.").end()
      await lab.poll("the ask to name the whole check", () => asks.some((call) => call.title.includes(check)))
    })
})
