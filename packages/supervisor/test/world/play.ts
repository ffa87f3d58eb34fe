// What a test can do in the world.
import { Effect } from "effect"
import { childrenOf } from "./facts.js"
import { ROOT } from "./store.js"
import { makeWorld } from "./world.js"

export const STALL_MS = 2000

const launch = (background, sessionID?) => ({
  call: "subagent",
  input: { agent: "general", description: "Task", prompt: "Work.", background, sessionID },
})

function movesOf(world) {
  const { model } = world
  const counts = { answers: 0, drafts: 0 }
  const user = (act) => world.server.fork(act(world.server))
  const root = (call) => {
    model.calls.push(call)
    user(({ session }) => session.prompt({ sessionID: ROOT, text: "Go on." }))
  }
  /** A move on the child with this index, which wraps around. With no child, it does nothing. */
  const on =
    (act, parentID?) =>
    (index, ...more) => {
      const all = childrenOf(world, parentID)
      if (all.length > 0) act(all[index % all.length], ...more)
    }
  const replies = (reply) => on((id, ...more) => model.waiting.get(id)?.(reply(...more)))
  return {
    launch: (background) => root(launch(background)),
    relaunch: on((id, background) => root(launch(background, id)), ROOT),
    send: on(
      (sessionID, delivery) => root({ call: "subagent_send", input: { sessionID, prompt: "More.", delivery } }),
      ROOT,
    ),
    cancel: on((sessionID) => root({ call: "subagent_cancel", input: { sessionID } }), ROOT),

    answer: replies(() => ({ text: `[answer ${++counts.answers}]` })),
    fail: replies(() => ({ error: { type: "provider.auth", message: "Bad key" } })),
    hang: replies(() => ({ half: `[draft ${++counts.drafts}]` })),
    delegate: replies(launch),

    stop: on((id) => world.stopped.add(id) && user(({ cancel }) => cancel({ by: "user" }, id))),
    prompt: on((sessionID) =>
      user(({ session }) => session.prompt({ sessionID, text: "And this.", metadata: { typed: true } })),
    ),
    interrupt: on((id) => user(({ session }) => session.interrupt(id))),
    escape: () => user(({ session }) => session.interrupt(ROOT)),
    background: () => user(({ jobs }) => Effect.suspend(() => jobs.move(ROOT))),

    crash: (...writes) => (writes.length === 0 ? world.crash() : world.crashes.push(...writes)),
    outage: (after, writes, reads = false) => (world.outage = { after, writes, reads }),
    wait: (ms) => world.pass(ms),
  }
}

/** Makes a world. Its `play` takes moves such as `["launch", true]`, and lets `pause` milliseconds pass after each. */
export async function open({ seed = 1, settings = {} } = {}) {
  const config = { subagent_depth: 9, subagent_stall_timeout: STALL_MS + "ms", subagent_supervision: settings }
  const world = await makeWorld(seed, config)
  world.stopped = new Set()
  const moves = movesOf(world)
  const play = async (script, pause = 20) => {
    for (const [name, ...input] of script) {
      await moves[name](...input)
      await world.pass(pause)
    }
  }
  /** Ends all trouble, and has every child answer until nothing more happens. */
  const finish = async () => {
    Object.assign(world, { crashes: [], outage: { writes: 0 } })
    for (let round = 0, order; round < 50 && order !== world.store.order; round++) {
      order = world.store.order
      await play(childrenOf(world).map((_, index) => ["answer", index]))
      await world.pass(order === world.store.order ? 20_000 : 100)
    }
  }
  return Object.assign(world, { play, finish })
}
