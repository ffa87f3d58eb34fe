import assert from "node:assert/strict"
import { rules, stallAfter } from "#lab/config"
import { Lab } from "#lab/lab"
import { modelOn } from "#lab/protocols"
import type { Session } from "#lab/session"
import type { Step } from "#lab/step"
import { sql } from "#lab/store"

interface Scene {
  lab: Lab
  root: Session
  child: Session
  /** The child's first step, still open. */
  step: Step
  /** A call of the parent about the child, which counts. Gives its result. */
  call: (tool: string, input?: object) => Promise<string>
  /** Waits until the child's next model request holds this text, and ends its run. */
  goesOn: (text: string, session?: Session) => Promise<void>
}

interface Rescue {
  symptom: string
  /** The model of the child, if it is not the parent's. */
  model?: string
  stalls?: boolean
  /** Brings the trouble about, applies the remedy of docs/rescue.md, and throws unless that worked. */
  play: (scene: Scene) => Promise<unknown>
}

const DRAFT = "The findings so far."
const GO = { prompt: "Finish the task." }
const INTERRUPT = { ...GO, delivery: "interrupt" }
const FORK = { ...GO, background: true }

const forkIn = ({ lab }: Scene, result: string) => lab.session(/sessionID: (ses_\w+)/.exec(result)?.[1] ?? "")

async function stall({ root, child, step, call }: Scene) {
  step.text(DRAFT)
  await root.notice(child, { state: "stalled" })
  assert.match(await call("session_messages"), new RegExp(DRAFT))
}

const RESCUES: Rescue[] = [
  {
    symptom: "No output for minutes",
    stalls: true,
    async play(scene) {
      await stall(scene)
      await scene.call("subagent_send", INTERRUPT)
      await scene.goesOn(DRAFT)
    },
  },
  {
    symptom: "It hung while writing up finished work",
    stalls: true,
    async play(scene) {
      await stall(scene)
      await scene.goesOn(DRAFT, forkIn(scene, await scene.call("subagent_fork", FORK)))
      await scene.call("subagent_cancel")
      await scene.step.closed
    },
  },
  {
    symptom: "It is slow",
    async play({ root, step, call }) {
      assert.match(await call("session_status"), /"state":"running"/)
      const since = root.server.events.mark()
      const waited = call("subagent_wait", { sessionID: undefined })
      await root.event("session.tool.progress", { since })
      step.text("Done.").end()
      assert.match(await waited, /"outcome":"succeeded"/)
    },
  },
  {
    symptom: "A command never ends",
    async play({ lab, step, call, goesOn }) {
      step.call("shell", { command: "echo Listening on $((8000+80)); echo 1 > up; sleep 600" }).end()
      await lab.poll("the command to start", () => lab.sandbox.read("up"))
      assert.match(await call("session_status"), /"name":"shell"/)
      assert.match(await call("session_messages"), /Listening on 8080/)
      await call("subagent_send", INTERRUPT)
      await goesOn(GO.prompt)
    },
  },
  {
    symptom: "The provider is rate limiting",
    async play({ child, step, call, goesOn }) {
      step.fail(429, { retryAfterMs: 60_000 })
      await child.reaches("retrying")
      assert.match(await call("session_status"), /"inMs"/)
      await call("subagent_send", { ...INTERRUPT, model: modelOn("anthropic") })
      await goesOn(GO.prompt)
    },
  },
  {
    symptom: "It waits for you",
    async play({ child, step, call, goesOn }) {
      step.call("read", { path: ".env" }).end()
      const ask = await child.ask()
      assert.match(await call("session_status"), /Only the user can answer/)
      await ask.allow()
      await goesOn(".env")
    },
  },
  {
    symptom: "It failed",
    model: modelOn("anthropic"),
    async play({ root, child, step, call, goesOn }) {
      step.fail(402)
      const model = /with model "(.+?)"/.exec((await root.notice(child)).text)?.[1]
      await call("subagent_send", { ...GO, model })
      await goesOn(GO.prompt)
    },
  },
  {
    symptom: "Its context overflowed",
    async play(scene) {
      await scene.child.call("shell", { command: "seq 1000" }, scene.step)
      scene.child.respond((step) => step.fail(400, { message: "The prompt is too long" }))
      const before = /with before "(.+?)"/.exec((await scene.root.notice(scene.child)).text)?.[1]
      assert(before)
      await scene.goesOn(GO.prompt, forkIn(scene, await scene.call("subagent_fork", { ...FORK, before })))
    },
  },
  {
    symptom: "Its answer is empty, cut short or too long",
    async play({ root, child, step, call }) {
      await child.call("write", { path: "notes.md", content: DRAFT }, step)
      ;(await child.step()).end()
      await root.notice(child)
      assert.match(await call("session_messages"), new RegExp(DRAFT))
    },
  },
  {
    symptom: "One fact is somewhere in 300 messages",
    async play({ lab, root, child, step, call }) {
      const steps = { taken: 0 }
      const next = (open: Step) => {
        const at = steps.taken++
        lab.sandbox.write(`notes/${at}`, `${"Filler.\n".repeat(80)}${at === 100 ? "The port is 48151." : ""}`)
        return at < 300 ? open.call("read", { path: `notes/${at}` }).end() : open.text("Done.").end()
      }
      child.respond(next)
      next(step)
      await root.notice(child, { state: "completed" })
      assert.match(await call("session_messages", { query: "the port is" }), /48151/)
    },
  },
  {
    symptom: "It answered, but work goes on",
    async play({ root, child, step, call }) {
      await child.call("shell", { command: "sleep 600", background: true }, step)
      await child.finish()
      await root.notice(child)
      assert.match(await call("subagent_cancel"), /Stopped shell/)
    },
  },
  {
    symptom: "It ignores a follow-up",
    async play({ child, call, goesOn }) {
      await child.prompt("Skip the tests.")
      assert.match(await call("session_status"), /"pendingInbox":1/)
      await call("subagent_send", INTERRUPT)
      await goesOn("Skip the tests.")
    },
  },
  {
    symptom: "It has lost track of its task",
    async play({ root, child, step, call, goesOn }) {
      step.text("What was I to do?").end()
      await root.notice(child)
      assert.match(await call("session_context"), /What was I to do/)
      await call("subagent_send", GO)
      await goesOn(GO.prompt)
    },
  },
  {
    symptom: "opencode crashed",
    async play({ lab, step, call, goesOn }) {
      await step.text(DRAFT).received()
      await lab.poll("the draft to be stored", () => stored(lab))
      await lab.restart()
      assert.match(await call("session_status"), /"state":"claimed"/)
      await call("subagent_send", GO)
      await goesOn(DRAFT)
    },
  },
  {
    symptom: "Another opencode process runs it",
    async play(scene) {
      await scene.step.text(DRAFT).received()
      await scene.lab.poll("the draft to be stored", () => stored(scene.lab))
      const second = await scene.lab.serve()
      scene.root = second.session(scene.root.id)
      assert.match(await scene.call("session_status"), /"state":"claimed"/)
      const { id } = forkIn(scene, await scene.call("subagent_fork", FORK))
      await scene.goesOn(DRAFT, second.session(id))
    },
  },
]

const stored = (lab: Lab) => sql(lab, `select 1 from kv where instr(value, '${DRAFT}')`).length

async function measure(lab: Lab, { symptom, model, play }: Rescue) {
  const root = await lab.root()
  const input = { agent: "general", description: "Audit", prompt: "Do the task.", background: true, model }
  const child = await root.launch("subagent", input)
  const cost = { symptom, calls: 0, bytes: 0 }
  const scene: Scene = {
    lab,
    root,
    child,
    step: await child.step(),
    async call(tool, more) {
      const caller = scene.root === root ? lab.session(root.id) : scene.root
      const { text, error } = await caller.call(tool, { sessionID: child.id, ...more })
      assert(!error, text)
      cost.calls++
      cost.bytes += Buffer.byteLength(text)
      return text
    },
    async goesOn(text, session = lab.session(child.id)) {
      assert((await session.finish()).request.text.includes(text), `${symptom}: the child was not given "${text}"`)
    },
  }
  await play(scene)
  return cost
}

export type RescueCost = Awaited<ReturnType<typeof measure>>

/** Counts the calls that each rescue takes a parent, and the bytes of their results. */
export async function scoreRescues(binary: string, progress: (message: string) => void) {
  const costs: RescueCost[] = []
  for (const rescue of RESCUES) {
    progress(`rescues: ${rescue.symptom}`)
    const config = [
      rules("allow", "subagent_cancel"),
      stallAfter(rescue.stalls ? "1 second" : false),
      { compaction: { auto: false } },
    ]
    costs.push(await Lab.with({ binary, config, timeout: 120_000 }, (lab) => measure(lab, rescue)))
  }
  return costs
}
