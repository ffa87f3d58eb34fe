import { isDeepStrictEqual } from "node:util"
import type { Lab } from "#lab/lab"
import type { Step } from "#lab/step"
import { marker, read, summary, type Stored } from "#soak/record"
import { Node } from "./node"
import { Stream, stateOf, treeOf } from "./stream"

/** One tree of sessions in a real server, beside its model. Every model request is held until a move answers it. */
export class World {
  readonly root = new Node("root")
  readonly nodes = [this.root]
  readonly mark = marker()
  readonly log: string[] = []
  /** What the store held when the world last agreed with the model. */
  readonly records = new Map<Node, Stored>()
  readonly stream: Stream
  private readonly steps = new Set<Step>()
  private readonly spent = new WeakSet<Step>()

  /** Runs `body` on a new tree. A failure lists the moves that led to it. */
  static async with(lab: Lab, title: string, body: (world: World) => Promise<unknown>) {
    const world = new World(lab)
    world.root.id = (await lab.root()).id
    lab.model.respond((step) => world.steps.add(step))
    try {
      await world.agree()
      await body(world)
    } catch (error) {
      const moves = world.log.map((move, index) => `${String(index + 1).padStart(4)}. ${move}`)
      const names = world.nodes.map((node) => `${node.name}=${node.id}`)
      error.message = [`${title} failed after these moves:`, ...moves, names.join(" "), "", error.message].join("\n")
      throw error
    } finally {
      world.stream.close()
      await lab
        .session(world.root.id)
        .remove()
        .catch(() => {})
    }
  }

  private constructor(readonly lab: Lab) {
    this.stream = new Stream(lab, this.nodes)
  }

  add(parent: Node) {
    const node = new Node(`c${this.nodes.length}`, parent)
    this.nodes.push(node)
    return node
  }

  session(node: Node) {
    return this.lab.session(node.id)
  }

  /** The open model request of a session that no move has used. */
  held(node: Node) {
    return [...this.steps].find((step) => step.open && step.request.sessionID === node.id && !this.spent.has(step))
  }

  /** Uses up that request. It must be closed, by either side, before the world agrees again. */
  take(node: Node) {
    const step = this.held(node)!
    this.spent.add(step)
    return step
  }

  /** Polls more often than the lab does, because every move waits here. */
  until(what: string, probe: () => unknown) {
    return this.lab.poll(what, probe, 5)
  }

  /** Waits until the server is as the model says. Whatever happens later than it should fails the next call. */
  async agree() {
    await this.converge(() => this.heard())
    await this.converge(() => this.stored())
    await this.converge(() => this.heard())
    if (this.stream.faults.length > 0) throw new Error(this.stream.faults.join("\n"))
  }

  private async converge(look: () => Comparison | Promise<Comparison>) {
    const last = { actual: {}, expected: {} }
    const same = async () => isDeepStrictEqual(Object.assign(last, await look()).actual, last.expected)
    await this.until("the server to agree with the model", same).catch((error) => {
      const differing = Object.keys({ ...last.expected, ...last.actual })
        .filter((key) => !isDeepStrictEqual(last.actual[key], last.expected[key]))
        .map(
          (key) =>
            `${key}: ${JSON.stringify(last.actual[key])}, but the model says ${JSON.stringify(last.expected[key])}`,
        )
      throw new Error([...differing, error.message].join("\n"))
    })
  }

  /** What reached the scripted model and the event stream. */
  private heard() {
    for (const step of this.steps) if (!step.open) this.steps.delete(step)
    return compare([
      ["tree event", this.stream.tree, this.tree],
      ...this.nodes.map((node) => [
        `model requests of ${node.name}`,
        [...this.steps]
          .filter((step) => step.request.sessionID === node.id)
          .map((step) => (this.spent.has(step) ? "abandoned" : "open")),
        node.phase === "thinking" ? ["open"] : [],
      ]),
      ...this.root.subtree.map((node) => [`session.status of ${node.name}`, this.stream.busy.has(node), node.running]),
      ...this.root.below.map((node) => [`state event of ${node.name}`, this.stream.states.get(node), node.state]),
    ])
  }

  /** What the store, the snapshot and the process table hold. */
  private async stored() {
    const live = this.root.subtree
    const snapshot = await this.session(live.at(-1)!).snapshot()
    await Promise.all(live.map(async (node) => this.records.set(node, await read(this.session(node)))))
    const record = (node: Node) => this.records.get(node)!
    return compare([
      ["tree in the snapshot", treeOf(snapshot.tree), this.tree],
      ["snapshot", this.listed(snapshot.sessions), this.listing(this.root)],
      [
        "shells",
        this.shells()
          .map(({ command }) => command)
          .sort(),
        live.flatMap((node) => node.shells).sort(),
      ],
      ...live.map((node) => [
        `prompts of ${node.name}`,
        record(node)
          .prompts.flatMap(({ mark }) => (node.prompts.includes(mark) ? [mark] : []))
          .sort(),
        node.prompts.toSorted(),
      ]),
      ...live.flatMap((parent) =>
        parent.children.flatMap((child) =>
          Object.entries(child.told).map(([via, told]) => [
            `results of ${child.name} by ${via}`,
            record(parent)
              .results.filter((result) => result.childID === child.id && result.via === via)
              .map((result) => summary(result.state, result.answers)),
            told,
          ]),
        ),
      ),
    ])
  }

  shells() {
    return this.lab.sandbox.processes().filter(({ command }) => command.startsWith("sleep "))
  }

  /** Status records, and what the model says of the descendants of a session, in one form. */
  listed(records) {
    const name = (id: string) => this.nodes.find((node) => node.id === id)?.name ?? id
    return records.map((each) => `${name(each.sessionID)} ${stateOf(each)}, inbox ${each.pendingInbox}`).sort()
  }

  listing(top: Node) {
    return top.below.map((node) => `${node.name} ${node.state}, inbox ${this.records.get(node)!.inbox}`).sort()
  }

  get tree() {
    const busy = this.root.subtree.some((node) => node.running) ? "working" : "idle"
    const needsInput = this.root.subtree.flatMap((node) => (node.phase === "asking" ? [{ sessionID: node.id }] : []))
    const active = this.root.below.filter((node) => node.running).length
    return treeOf({ state: needsInput.length > 0 ? "needs_input" : busy, active, needsInput })
  }
}

type Comparison = ReturnType<typeof compare>

const compare = (rows: unknown[][]) => ({
  actual: Object.fromEntries(rows.map(([what, actual]) => [what, actual])),
  expected: Object.fromEntries(rows.map(([what, , expected]) => [what, expected])),
})
