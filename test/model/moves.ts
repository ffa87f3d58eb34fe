import { expect } from "vitest"
import { namesChild } from "#lab/wire"
import { abort, call, create, dropInput, prompt, say, stopping, type Mode } from "./acts"
import type { Node } from "./node"
import { races } from "./races"
import type { World } from "./world"

/** Each move does one thing to the server, and tells the model what should follow from it. */
const moves = {
  ...races,

  /** The model ends its turn. The run goes on if input is waiting, and is held if a descendant runs. */
  answer(world: World, node: Node) {
    say(world, node)
    if (world.records.get(node)!.inbox === 0) node.phase = "held"
  },

  /** The stream is cut in the middle of an answer, which the next step completes. */
  async cut(world: World, node: Node) {
    const answer = world.mark("answer")
    node.retries++
    node.rest = answer
    await world.take(node).text(answer.slice(0, -1)).cut()
  },

  overload(world: World, node: Node, status: number) {
    node.retries++
    world.take(node).fail(status)
  },

  /** The provider refuses for good. */
  refuse: (world: World, node: Node) => abort(world, node, "failed", () => world.take(node).fail(401)),

  ask(world: World, node: Node) {
    world.take(node).call("write", { path: "notes.md", content: "Notes" }).end()
    Object.assign(node, { phase: "asking", rest: undefined, retries: 0 })
  },

  async allow(world: World, node: Node) {
    await (await world.session(node).ask()).allow()
    node.phase = "thinking"
  },

  reject: (world: World, node: Node) =>
    abort(world, node, "interrupted", async () => (await world.session(node).ask()).reject()),

  async spawn(world: World, node: Node, mode: Mode) {
    await create(world, node, mode, "subagent", { agent: "manager", description: "Scripted task" })
  },

  async fork(world: World, node: Node, source: Node, mode: Mode) {
    await create(world, node, mode, "subagent_fork", { sessionID: source.id })
  },

  /** Continues a child with the `subagent` tool. */
  async reuse(world: World, node: Node, child: Node, mode: Mode) {
    const input = { sessionID: child.id, agent: "manager", description: "Scripted task", prompt: prompt(world, child) }
    await call(world, node, "subagent", { ...input, background: mode === "background" }, namesChild)
    child.launch(mode === "background")
  },

  async send(world: World, node: Node, child: Node, delivery: "steer" | "queue" | "interrupt") {
    if (delivery === "interrupt" && child.running) stopping(world, () => child.stop())
    await call(world, node, "subagent_send", { sessionID: child.id, prompt: prompt(world, child), delivery })
    child.launch(true)
  },

  async cancel(world: World, node: Node, target: Node) {
    await call(world, node, "subagent_cancel", { sessionID: target.id })
    dropInput(world, target)
    target.cancel(node)
  },

  async remove(world: World, node: Node, target: Node) {
    await call(world, node, "subagent_remove", { sessionID: target.id })
    target.cancel(node)
    target.deleted = true
  },

  /** Reads `session_status`, which must say what the model, and so the events and the snapshot, say. */
  async status(world: World, node: Node) {
    const { data } = await call(world, node, "session_status", {})
    const records = data.content[0].text.split("\n").map((line) => JSON.parse(line))
    expect(world.listed(records)).toEqual(world.listing(node))
  },

  /** Starts a background shell that does not end by itself. */
  async shell(world: World, node: Node) {
    const command = `sleep ${100_000 + world.log.length}`
    node.shells.push(command)
    await call(world, node, "shell", { command, background: true })
  },

  async endShell(world: World, node: Node) {
    const since = world.lab.events.mark()
    const command = node.shells.shift()
    process.kill(world.shells().find((shell) => shell.command === command)!.pid)
    await world.session(node).event("session.inbox.enqueued", { since })
    node.wake()
  },

  /** The user writes to a session over HTTP. */
  async prompt(world: World, node: Node, delivery: "steer" | "queue") {
    await world.session(node).prompt(prompt(world, node), { delivery })
    node.wake()
  },

  async interrupt(world: World, node: Node) {
    await world.session(node).interrupt()
    node.end("interrupted")
  },

  async delete(world: World, node: Node) {
    await world.session(node).remove()
    if (node.running) node.end("interrupted")
    for (const each of node.subtree) each.stop()
    node.deleted = true
  },

  async restart(world: World, as: "serve" | "service") {
    await world.lab.server.kill()
    // A killed server leaves its shells behind, which is a documented limit.
    for (const shell of world.shells()) process.kill(shell.pid)
    for (const node of world.root.subtree) node.restart(as === "service")
    world.stream.reset(world.tree)
    await world.lab.restart({ service: as === "service" })
  },
}

export type Move = {
  [Name in keyof typeof moves]: (typeof moves)[Name] extends (world: World, ...rest: infer Rest) => unknown
    ? [Name, ...Rest]
    : never
}[keyof typeof moves]

/** Makes a move, and waits until the server and the model agree. Gives the newest session. */
export async function play(world: World, ...[name, ...rest]: Move) {
  world.log.push([name, ...rest.map((each) => each.name ?? each)].join(" "))
  await moves[name](world, ...rest)
  world.root.letGo()
  await world.agree()
  return world.nodes.at(-1)!
}
