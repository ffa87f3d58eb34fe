import { setTimeout } from "node:timers/promises"
import { nesting, rescueAfter } from "#lab/config"
import type { Lab } from "#lab/lab"
import { justAnswer } from "#lab/model"
import { modelOn } from "#lab/protocols"
import type { Session } from "#lab/session"
import type { Step } from "#lab/step"
import { isRunEnd, isStepEnd, type Json } from "#lab/wire"
import { audit } from "./audit"
import { withEvidence } from "./evidence"
import type { Random } from "./random"
import { marker } from "./record"

const LIMITS = { running: 3, steps: 4, tree_cost: 0.15 }
const STEP_COST = 0.01
// Costs are sums of fractions, which can fall just short of the true amount.
const EPSILON = 1e-9
const CHILDREN = 10
const MEDDLES = 4
const TREES_AT_ONCE = 3

const ROLES = ["answer", "answer", "delegate", "delegate later", "run away", "stall", "fail"] as const

const config = [
  nesting,
  rescueAfter("1 second"),
  {
    providers: { lab: { models: { m: { cost: { input: 0, output: STEP_COST * 100_000 } } } } },
    experimental: {
      subagent_supervision: { limits: LIMITS, rescue: { models: [modelOn("anthropic")] } },
    },
  },
]

const task = (role: string, background: boolean) => ({
  agent: "manager",
  description: "Scripted task",
  prompt: `Role: ${role}.`,
  background,
})

/** One root with its descendants. It plays their models and a meddling user, and watches the limits from outside. */
class Tree {
  readonly broken: string[] = []
  private readonly open = new Set<Step>()
  private readonly steps = new Map<string, number>()
  /** The sessions that the user has meddled with. A follow-up renews their limit of steps, and they cause no meddling. */
  private readonly meddled = new Set<string>()
  private readonly forked = new Set<string>()
  private readonly meddling = { now: false, left: MEDDLES }

  constructor(
    private readonly lab: Lab,
    readonly root: Session,
    private readonly random: Random,
    private readonly mark: ReturnType<typeof marker>,
  ) {}

  async play() {
    const first = this.root.step()
    await this.root.prompt("Delegate.")
    const step = await first
    for (let count = 0; count < CHILDREN; count++)
      step.call("subagent", task(this.random.pick(ROLES), this.random.chance(0.7)))
    step.end()
    // Each step renews the deadline, so that only a tree which stands still fails.
    const ended = () => this.root.events().some(isRunEnd)
    const taken = () => [...this.steps.values()].reduce((sum, count) => sum + count, 0)
    while (!ended()) {
      const before = taken()
      await this.lab.until(`the tree of ${this.root.id} to go on`, () => ended() || taken() > before)
    }
    const { tree } = await this.root.snapshot()
    this.check(tree.active === 0, "the root's run ended before its tree")
    const records: Json[] = await this.root.rested()
    const cost = records.reduce((sum, record) => sum + record.cost, 0)
    const unpaid = LIMITS.running + this.waitingAtCap(records)
    this.check(cost + EPSILON < LIMITS.tree_cost + unpaid * STEP_COST, `the tree cost ${cost}`)
    return records
  }

  /**
   * How many steps waited for a child in the foreground and were paid for after the tree had reached its cap. A step is
   * paid for when it ends, and one that waits holds no slot, so these come on top of the steps that `running` allows.
   */
  private waitingAtCap(records: Json[]) {
    const members = new Set(records.map((record) => record.sessionID))
    const waiting = new Set<string>()
    const paid = { cost: 0, late: 0 }
    for (const event of this.lab.events.all.filter(({ data }) => members.has(data.sessionID))) {
      const { assistantMessageID, input, cost } = event.data
      if (event.type === "session.tool.called" && input.background === false) waiting.add(assistantMessageID)
      if (!isStepEnd(event) || !cost) continue
      if (paid.cost + EPSILON >= LIMITS.tree_cost && waiting.has(assistantMessageID)) paid.late++
      paid.cost += cost
    }
    return paid.late
  }

  async respond(step: Step) {
    const { sessionID, text } = step.request
    const count = (this.steps.get(sessionID) ?? 0) + 1
    this.steps.set(sessionID, count)
    this.open.add(step)
    // The close of a request that opencode gave up can arrive just after the next one.
    await setTimeout(this.random.between(20, 60))
    for (const each of this.open) if (!each.open) this.open.delete(each)
    this.check(this.open.size <= LIMITS.running, `${this.open.size} requests were open at once`)
    this.check(count <= LIMITS.steps || this.meddled.has(sessionID), `${sessionID} took ${count} steps`)
    await this.meddle(sessionID)

    const role = /Role: ([a-z ]+)\./.exec(text)?.[1]
    if (role === "run away") return step.call("read", { path: "." }).end()
    if (count > 1 || role === "answer") return step.text(this.mark("answer")).end()
    if (role === "fail") return step.fail(402)
    if (role === "stall") return step.text("Hm.")
    return step.call("subagent", task("answer", role === "delegate later")).end()
  }

  /** A child that has been forked is not rescued, since its copy does the work. So the user stops it when it stalls. */
  async stalled(sessionID: string) {
    if (this.forked.has(sessionID)) await this.lab.session(sessionID).interrupt()
  }

  /** While one child's step is open, the user interrupts, prompts or forks another. */
  private async meddle(sessionID: string) {
    if (this.meddling.now || this.meddling.left === 0 || this.meddled.has(sessionID) || this.random.chance(0.7)) return
    Object.assign(this.meddling, { now: true, left: this.meddling.left - 1 })
    const parentID = (await this.lab.session(sessionID).info()).parentID
    const others = (await this.root.children()).filter(({ id }) => id !== sessionID && id !== parentID)
    const other = others.length > 0 ? this.random.pick(others) : undefined
    const act = this.random.pick(["interrupt", "prompt", "fork"])
    if (other) this.meddled.add(other.id)
    if (act === "interrupt") await other?.interrupt()
    if (act === "prompt") await other?.prompt("Go on.")
    if (act === "fork" && other) this.forked.add(other.id)
    // It is refused at `tree_cost`, and for a child that has no history yet.
    if (act === "fork" && other)
      await this.lab.http.rpc("subagent", "fork", { sessionID: other.id, prompt: "Again." }).catch(() => {})
    this.meddling.now = false
  }

  private check(holds: boolean, otherwise: string) {
    if (!holds) this.broken.push(`${this.root.id}: ${otherwise}`)
  }
}

/** Plays trees under every limit but `duration`, with `rescue`, until that many children have run. */
export const underLimits = (children: number, random: Random, log: (line: string) => void) =>
  withEvidence({ config, record: false }, async (lab) => {
    const trees = new Map<string, Tree>()
    const parents = new Map<string, string>()
    const rootOf = (id: string): string => (parents.has(id) ? rootOf(parents.get(id) ?? id) : id)
    const seen = { queued: 0, rescues: 0, stopped: 0, trees: 0 }
    const mark = marker()
    lab.events.on(({ type, data }) => {
      if (type === "rpc.subagent.state" && data.queued) seen.queued++
      if (type === "rpc.subagent.state" && data.ending?.reason === "limit") seen.stopped++
      if (type === "rpc.subagent.alert" && data.state === "stalled")
        void trees.get(data.rootSessionID)?.stalled(data.sessionID)
      if (type === "session.synthetic" && /^(restarted|continued)/.test(data.description)) seen.rescues++
    })
    lab.model.respond((step) => {
      const { sessionID, parentID } = step.request
      if (!parentID) return justAnswer(step)
      parents.set(sessionID, parentID)
      return trees.get(rootOf(sessionID))?.respond(step)
    })

    const player = async () => {
      while (seen.trees * CHILDREN < children) {
        const index = seen.trees++
        const tree = new Tree(lab, await lab.root(), random.split(index), mark)
        trees.set(tree.root.id, tree)
        await tree.play()
        if (index % 10 === 9) log(`${(index + 1) * CHILDREN} children under limits`)
      }
    }
    await Promise.all(Array.from({ length: TREES_AT_ONCE }, player))
    const all = [...trees.values()]
    return { ...seen, ...(await audit(all.map((tree) => tree.root))), broken: all.flatMap((tree) => tree.broken) }
  })
