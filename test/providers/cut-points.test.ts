import fc from "fast-check"
import { expect, test } from "vitest"
import { rules } from "#lab/config"
import { endpoints, PROTOCOLS } from "#lab/protocols"
import { sharedLab } from "#lab/vitest"
import { checkpointed } from "../notices/crash"
import { fork, hungOn } from "./cuts"

// Each case is a child that is cut somewhere in a step and then continued. The mocks refuse what the providers refuse.
const seed = Number(process.env.SEED ?? 1)
const lab = await sharedLab({ service: true, config: rules("allow", "subagent_cancel") })

/** What a step streams, in order. A cut point is the name of the last piece that gets out. */
const PIECES = {
  "before any output": () => {},
  "in reasoning": (step, mark) => step.reasoning(`Thought of ${mark}`),
  "after reasoning": (step) => step.endPart(),
  "in text": (step, mark) => step.text(`Text of ${mark}`),
  "in a tool input": (step, mark) => step.toolInput("read", `{"path":"First of ${mark}`),
  "between parallel calls": (step) => step.moreInput('"}').endPart(),
  "in a second call": (step, mark) => step.toolInput("read", `{"path":"Second of ${mark}`),
}
const POINTS = Object.keys(PIECES)

const send = ({ root, child }, delivery) =>
  root.call("subagent_send", { sessionID: child.id, prompt: "Go on.", delivery })

/** Sends while the step is open, and then loses the connection, after which opencode tries the step again. */
const sendAndDrop = (delivery) => async (scene) => {
  await send(scene, delivery)
  await scene.step.cut()
  return scene.child
}

/** Each continues a cut child, and gives the session that does the work from there. */
const LIVE = {
  fork: ({ root, child }) => fork(root, child),
  "a steering send": sendAndDrop("steer"),
  "a queued send": sendAndDrop("queue"),
  "an interrupting send": (scene) => send(scene, "interrupt").then(() => scene.child),
  "a cancel and a send": async (scene) => {
    await scene.root.call("subagent_cancel", { sessionID: scene.child.id })
    await send(scene)
    return scene.child
  },
}
const AFTER_KILL = {
  "a send": (scene) => send(scene).then(() => scene.child),
  fork: LIVE.fork,
}

const sample = (arbitrary, salt) => fc.sample(arbitrary, { seed: seed * 1000 + salt, numRuns: 1 })[0]

/**
 * Each way on each protocol, at cut points that the seed picks, and then on another protocol. The first way always gets
 * the point that providers refuse unless the history is repaired. With ALL_CUTS, it is every combination.
 */
function cases(ways, salt) {
  const extras = fc.record({ earlier: fc.boolean(), speaks: fc.boolean() })
  return PROTOCOLS.flatMap((protocol, row) => {
    const rest = POINTS.filter((point) => point !== "after reasoning")
    const points = ["after reasoning", ...sample(fc.shuffledSubarray(rest, { minLength: rest.length }), salt + row)]
    const pairs = process.env.ALL_CUTS
      ? [...new Set(ways)].flatMap((way) => points.map((point) => ({ way, point })))
      : ways.map((way, index) => ({ way, point: points[index] }))
    const others = PROTOCOLS.filter((other) => other !== protocol)
    return pairs.map((pair, index) => ({
      protocol,
      ...pair,
      ...sample(extras, salt + row * 50 + index),
      next: others[(seed + index) % others.length],
    }))
  })
}

async function cut(root, { protocol, point, earlier, speaks }) {
  const child = await hungOn(root, protocol)
  if (earlier) await child.call("read", { path: "missing.md" }, child.hanging.reasoning("Earlier."))
  const step = earlier ? await child.step() : child.hanging
  const streamed = POINTS.slice(0, POINTS.indexOf(point) + 1).filter((at) => at !== "in text" || speaks || at === point)
  for (const at of streamed) PIECES[at](step, child.id)
  await step.received()
  const about = (type, id) => child.event((event) => event.type === type && (!id || event.data.id === id))
  // On chat and Gemini nothing marks the end of a part but the start of the next.
  if (["anthropic", "responses"].includes(protocol)) {
    if (streamed.includes("after reasoning"))
      await child.event((event) => event.type === "session.reasoning.ended" && event.data.text.includes(child.id))
    if (streamed.includes("between parallel calls")) await about("session.tool.failed", step.sent.callIDs[0])
  }
  const inputs = { "in a tool input": "First", "in a second call": "Second" }
  const open = point === "in text" ? "Text" : protocol === "gemini" ? undefined : inputs[point]
  if (open) await checkpointed(lab, `${open} of ${child.id}`)
  return { root, child, step, written: [step.sent.text, open ? `${open} of ${child.id}` : ""] }
}

/** Has a session take a step with a call and end its run, and gives the first request of that. */
async function works(session) {
  const from = lab.events.mark()
  const requests = []
  session.respond((step) => {
    if (!step.open) return
    if (requests.push(step.request) > 1) return void step.text("Finished.").end()
    step.reasoning("Now.").call("read", { path: "missing.md" }).end()
  })
  const ended = await session.event((event) => /^session\.execution\.(succeeded|failed)$/.test(event.type), {
    since: from,
  })
  lab.model.assertAccepted()
  expect(ended.type).toBe("session.execution.succeeded")
  session.respond()
  return requests[0]
}

async function holds(scene, session, { protocol, point, way, next }) {
  const request = await works(session)
  expect(request.protocol).toBe(protocol)
  // A dropped connection is opencode's own retry, which quotes nothing.
  if (!/steering|queued/.test(way)) for (const text of scene.written) expect(request.text).toContain(text)
  if (/reasoning/.test(point)) expect(JSON.stringify(request.body)).not.toContain("Thought of")

  // The history, with its cut step, then goes to another provider.
  const { id: providerID, model: id } = endpoints[next].provider
  await lab.http.post(`/session/${session.id}/model`, { model: { providerID, id } })
  await session.prompt("Once more.")
  expect((await works(session)).protocol).toBe(next)
}

test.each(cases(Object.keys(LIVE), 0))("on $protocol, a step cut $point goes on after $way", async (each) => {
  const scene = await cut(await lab.root({ title: "Root" }), each)
  await holds(scene, await LIVE[each.way](scene), each)
})

/** One SIGKILL cuts all the children of a group. */
function killed(group, restart) {
  const once = {}
  const kill = async () => {
    const scenes = await Promise.all(group.map(async (each) => cut(await lab.root({ title: "Root" }), each)))
    await lab.restart(restart)
    return scenes
  }
  return async (each) => (await (once.scenes ??= kill()))[group.indexOf(each)]
}

const resumed = [
  ...cases(["a service start", "a service start"], 250),
  // The call that follows the reasoning has not been given its item ID yet.
  { protocol: "responses", point: "in a tool input", way: "a service start", speaks: false, next: "chat" },
]
const afterService = killed(resumed, { service: true })
test.each(resumed)("on $protocol, a step killed $point goes on at $way", { timeout: 240_000 }, async (each) => {
  const scene = await afterService(each)
  await holds(scene, scene.child, each)
})

const orphans = cases(Object.keys(AFTER_KILL), 500)
const afterServe = killed(orphans, { service: false })
test.each(orphans)("on $protocol, a step killed $point goes on after $way", { timeout: 240_000 }, async (each) => {
  const scene = await afterServe(each)
  await holds(scene, await AFTER_KILL[each.way](scene), each)
})
