import { describe, expect, test } from "vitest"
import { isRunning } from "#lab/processes"
import { sharedLab } from "#lab/vitest"
import { aLineWith, endedBy, inLine, number, STOP } from "../facts"
import { endlessShell, ok, range, trusted } from "./support"

// The shell tool reports its progress after it has spawned a command, and before an interrupt would kill that. This
// plugin holds a marked command there.
const holding = `import { Effect } from "effect"
export default {
  id: "holding",
  effect: (ctx) =>
    Effect.asVoid(ctx.tool.transform((editor) =>
      editor.update("shell", (tool) => {
        const { execute } = tool
        tool.execute = (input, context) =>
          execute(input, input.command.endsWith("# hold") ? { ...context, progress: () => Effect.never } : context)
      }),
    )),
}`
const lab = await sharedLab({ files: { ".opencode/plugins/holding.js": holding } })
const root = await lab.root(trusted)

const cancel = (child) => ok(root.call("subagent_cancel", { sessionID: child.id }))
const pidOf = (child) => lab.poll("the command to start", () => Number(lab.sandbox.read(child.id)))
const ended = (pid) => lab.poll("the command to end", () => !isRunning(pid))

describe("a child that is stopped just as its command starts", () => {
  const stops = {
    "an interrupt": (child) => child.interrupt(),
    "an interrupting send": (child) =>
      root.call("subagent_send", { sessionID: child.id, prompt: "Stop.", delivery: "interrupt" }),
    "a deletion": (child) => child.remove(),
  }

  test.each(Object.keys(stops))("by %s leaves no command behind", async (name) => {
    const child = await root.spawn({ background: true })
    ;(await child.step()).call("shell", { command: `echo $$ > ${child.id}; exec sleep 600 # hold` }).end()
    const pid = await pidOf(child)
    expect(child.events("session.tool.progress")).toEqual([])
    await stops[name](child)
    await ended(pid)
  })

  test("keeps the command that it had put in the background", async () => {
    const child = await root.spawn({ background: true })
    const step = await child.step()
    step.call("shell", { command: `echo $$ > ${child.id}; exec sleep 600 # hold` })
    const [, id] = step.call("shell", { command: "exec sleep 601", background: true }).end().sent.callIDs
    await child.event((event) => event.type === "session.tool.success" && event.data.id === id)
    const pid = await pidOf(child)
    await child.interrupt()
    await ended(pid)
    expect(endedBy(await cancel(child))).toEqual(aLineWith('"exec sleep 601"'))
  })

  test("leaves none at any moment of the start", async () => {
    const child = await root.spawn({ background: true })
    for (const delay of range(30)) {
      const since = lab.events.mark()
      ;(await child.step()).call("shell", { command: "exec sleep 602" }).end()
      await child.event("session.tool.called", { since })
      // The delay picks the moment. Every moment has to pass.
      await new Promise((resolve) => setTimeout(resolve, delay / 2))
      await child.interrupt()
      await child.idle()
      await child.prompt("Again.")
    }
    await lab.poll("the commands to end", () => !lab.sandbox.processes().some(({ command }) => /602/.test(command)))
  })
})

describe("what a command has left running", () => {
  async function leaving(start) {
    const child = await root.spawn({ background: true })
    await child.call("shell", { command: `${start} > /dev/null 2>&1 & echo $! > ${child.id}` })
    return { child, pid: await pidOf(child) }
  }

  test.each(["nohup sleep 600", `nohup sh -c 'trap "" TERM; sleep 600'`])(
    "with %s ends at a cancel, also after the child has finished",
    async (start) => {
      const [{ child, pid }, sibling] = [await leaving(start), await leaving(start)]
      await child.finish()
      expect(isRunning(pid)).toBe(true)
      const text = await cancel(child)
      expect(text).toContain("nohup")
      for (const left of [STOP.failed, STOP.leftAlone]) expect(text).not.toMatch(left)
      expect([isRunning(pid), isRunning(sibling.pid)]).toEqual([false, true])
      expect(await cancel(child)).not.toContain("nohup")
    },
  )

  test.runIf(process.platform === "linux")("outside its process group is named, and lives on", async () => {
    const { child, pid } = await leaving("setsid sleep 600")
    await lab.poll("it to detach", () =>
      lab.sandbox.processes().some((each) => each.pid === pid && each.command.startsWith("sleep")),
    )
    await endlessShell(lab, child)
    const spared = (await cancel(child)).split("\n").filter((line) => STOP.leftAlone.test(line))
    expect(spared).toEqual([expect.stringMatching(number(pid))])
    expect(isRunning(pid)).toBe(true)
  })

  test("is named after a crash", async () => {
    const { child, pid } = await leaving("nohup sleep 600")
    await lab.restart()
    expect(await cancel(child)).toMatch(inLine("nohup", STOP.mayStillRun))
    expect(isRunning(pid)).toBe(true)
  })
})
