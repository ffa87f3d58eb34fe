import { randomUUID } from "node:crypto"
import { merge, stallAfter } from "#lab/config"
import { sessionOf } from "#lab/wire"
import { colour, drained, statuses } from "../events/stream"
import { supervision, task, turn } from "../limits/support"
import { rootWith } from "../sessions"

/** One tree on a real server. `at` keeps its events up to a moment, with what a pane should show then. */
async function stage(lab, { stock, hold }, moments, stalls) {
  const config = stock ? {} : merge(hold ? {} : supervision({ hold_parent: false }), stallAfter(stalls && "500 millis"))
  const root = await rootWith(lab, `hold-${hold}-stalls-${stalls}`, config)
  const family = [root]
  const caughtUp = (session) => (statuses(session).at(-1) === "busy") === lab.server.running.has(session.id)
  const isTree = (event) => event.type === "rpc.subagent.tree" && event.data.rootSessionID === root.id
  const announced = async () => (await root.snapshot()).tree.state === lab.events.all.findLast(isTree)?.data.state
  const stopped = (session) =>
    session.events().findLast((event) => /^session\.(step|inbox)\./.test(event.type))?.data.finish === "stop"

  /** Waits until a session has answered all that it was told. Its run can be held open. */
  async function answered(session, held = hold) {
    await lab.until(`${session.id} to answer`, () => stopped(session))
    if (!held) await session.idle()
  }

  return {
    root,
    stock,
    hold,
    answered,
    async launch(step, input = {}) {
      const since = lab.events.mark()
      step.call("subagent", task("Look.", input)).end()
      const isChild = (event) => event.type === "session.created" && event.data.parentID === step.request.sessionID
      const child = lab.session((await lab.events.until(isChild, { since })).data.sessionID)
      family.push(child)
      return Object.assign(child, { hanging: await child.step() })
    },
    /** Ends a child's step in some way, and waits until its parent has answered the notice. */
    async reports(child, end) {
      const nth = (await root.notices(child)).length + 1
      await end()
      await root.notice(child, { nth })
      await drained(lab)
      await answered(root)
    },
    async at(name, truth) {
      if (truth === "done") await root.ended()
      if (truth === "done" && !stock) await root.rested()
      await drained(lab)
      if (!stock) await lab.until("each status to follow its run", () => family.every(caughtUp))
      if (!stock) await lab.until("the tree's event to follow its change", announced)
      const ours = (event) => family.some(({ id }) => id === (sessionOf(event) ?? event.data?.rootSessionID))
      moments.push({ name, truth, rootID: root.id, events: lab.events.all.filter(ours) })
    },
  }
}

function asks(session, step) {
  step.call("write", { path: `${randomUUID()}.txt`, content: "" }).end()
  return session.ask()
}

async function foreground({ root, launch, answered, at }) {
  const child = await launch(await turn(root))
  await at("a foreground child works", "working")
  const ask = await asks(child, child.hanging)
  await at("a foreground child asks", "waiting")
  await ask.allow()
  const [last, reading] = [await child.step(), root.step()]
  last.text("Done.").end()
  await reading
  await at("the root reads a foreground result", "working")
  ;(await reading).text("Done.").end()
  await answered(root)
  await at("a foreground run is over", "done")

  const step = await turn(root)
  await at("a second turn starts", "working")
  const own = await asks(root, step)
  await at("the root asks", "waiting")
  const failing = root.step()
  await own.allow()
  await failing
  await root.prompt("And then this.", { delivery: "queue" })
  const next = root.step()
  ;(await failing).fail(401)
  await next
  await at("a run starts as another ends", "working")
}

async function background({ root, launch, answered, reports, at }) {
  const child = await launch(await turn(root), { agent: "manager", background: true })
  await answered(root)
  await at("a background child outlasts the root's turn", "working")
  child.hanging.call("question", colour).end()
  const question = await child.question()
  await at("a background child has a question", "waiting")
  await question.answer("Red")
  const last = await child.step()
  await at("its question is answered", "working")
  await reports(child, () => last.text("Done.").end())
  await at("a background run is over", "done")
  await child.prompt("One more thing.")
  await child.step()
  await at("the user prompts a finished child", "working")
}

async function nested({ root, hold, launch, answered, reports, at }) {
  const middle = await launch(await turn(root), { agent: "manager", background: true })
  await answered(root)
  const leaf = await launch(middle.hanging, { background: true })
  const delegated = async () => (await middle.step()).text("Delegated.").end()
  await (hold ? delegated().then(() => answered(middle)) : reports(middle, delegated))
  await at("only a grandchild works", "working")
  await asks(leaf, leaf.hanging)
  await at("a grandchild asks", "waiting")
}

async function stall({ root, stock, launch, answered, at }) {
  const child = await launch(await turn(root))
  if (!stock) await root.notice(child).then(() => answered(root, true))
  await at("a foreground child stalls", "working")
}

async function failure({ root, launch, answered, reports, at }) {
  const [first, second] = [await turn(root), root.step()]
  const failing = await launch(first, { background: true })
  await launch(await second, { background: true })
  await answered(root)
  await reports(failing, () => failing.hanging.fail(401))
  await at("one of two children fails", "working")
}

async function cancel({ root, launch, answered, reports, at }) {
  const child = await launch(await turn(root), { background: true })
  await answered(root)
  await asks(child, child.hanging)
  await reports(child, () => child.interrupt())
  await at("a child is stopped in an ask", "done")
}

async function escape({ root, launch, at }) {
  const [first, second] = [await turn(root), root.step()]
  await launch(first, { background: true })
  await second
  await root.interrupt()
  await root.idle()
  await at("the root is interrupted and a background child goes on", "working")
}

/** Plays every scene, and gives its moments in order. */
export async function play(lab, mode) {
  const moments = []
  for (const scene of [foreground, background, nested, stall, failure, cancel, escape])
    await scene(await stage(lab, mode, moments, scene === stall))
  return moments
}
