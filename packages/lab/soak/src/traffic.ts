import { EventEmitter } from "node:events"
import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import { justAnswer } from "#lab/model"
import type { ModelRequest } from "#lab/request"
import type { Session } from "#lab/session"
import type { Step } from "#lab/step"
import type { Event } from "#lab/wire"
import type { Random } from "./random"
import { marker } from "./record"

const ROUNDS_PER_ROOT = 12

const OUTSIDE = ["HTTP steer", "HTTP queue"] as const
const INSIDE = ["send steer", "send queue", "subagent background", "subagent foreground"] as const
type Way = (typeof OUTSIDE | typeof INSIDE)[number]

/** Plays parents that start children, and follow each up at the moment when it finishes its answer. */
export class Traffic extends EventEmitter<{ answered: [] }> {
  readonly roots: Session[] = []
  readonly counts = { runs: 0, joined: 0, missed: 0 }
  /** For each follow-up, the ms between the end of the child's step and its arrival in the inbox, in either order. */
  readonly gaps: number[] = []
  readonly mark = marker()
  /** For each way, how many ms after the answer its follow-up is sent. It homes in on the end of the run. */
  private readonly delays = new Map<Way, number>()

  constructor(readonly lab: Lab) {
    super()
    lab.model.respond((step) => (step.request.parentID ? this.answer(step) : justAnswer(step)))
  }

  /** Plays one new root after another, while `wanted()`. Once `signal` aborts, it leaves all steps to the default. */
  async play(random: Random, wanted: () => boolean, signal?: AbortSignal) {
    while (wanted()) {
      const parent = new Parent(this, await this.lab.root(), signal)
      this.roots.push(parent.root)
      for (let round = 0; round < ROUNDS_PER_ROOT && wanted(); round++) await this.round(parent, random)
      await parent.rest()
    }
  }

  private async round(parent: Parent, random: Random) {
    const since = this.lab.events.mark()
    const known = parent.children.length > 0 && random.chance(0.7) ? random.pick(parent.children) : undefined
    const opening = random.pick(known ? [...OUTSIDE, ...OUTSIDE, ...INSIDE] : INSIDE.slice(2))
    const first = await (await parent.prepare(opening, known))()
    const child = this.lab.session(first.request.sessionID)
    if (!known) parent.children.push(child)

    const way = random.pick(opening === "subagent foreground" ? OUTSIDE : [...OUTSIDE, ...INSIDE])
    const followUp = await parent.prepare(way, child)
    const aim = this.delays.get(way) ?? 0
    const delay = aim + random.between(-3, 3)
    const [second] = await Promise.all([after(delay, followUp), after(-delay, () => this.answer(first))])
    if (random.chance(0.05)) second.fail(401)
    else this.answer(second)
    await child.idle()

    // The event stream can lag, and show the child as idle between its two runs.
    const events = await this.lab.until(`the events of ${child.id} to arrive`, () => {
      const own = this.lab.events.since(since).filter((event) => event.data.sessionID === child.id)
      return own.filter((event) => event.type === "session.inbox.delivered").length >= 2 && own
    })
    const joined = this.count(events)
    this.delays.set(way, aim + (joined ? 2 : -2))
    if (random.chance(0.2)) await parent.rest()
  }

  private answer(step: Step) {
    step.text(this.mark("answer")).end()
    this.emit("answered")
  }

  /** Counts a round by the events of its child, and says whether the follow-up joined the first run. */
  private count(events: Event[]) {
    const types = events.map((event) => event.type)
    const between = types.slice(types.indexOf("session.step.ended"), types.lastIndexOf("session.inbox.delivered"))
    const joined = !between.includes("session.execution.succeeded")
    const time = (index: number) => events[index]?.created ?? NaN
    const gap = time(types.lastIndexOf("session.inbox.enqueued")) - time(types.indexOf("session.step.ended"))
    this.counts.runs += joined ? 1 : 2
    this.counts[joined ? "joined" : "missed"]++
    this.gaps.push(Math.abs(gap))
    return joined
  }
}

/** Acts at once unless the delay is above zero. */
export const after = async <T>(delay: number, act: () => T) => {
  if (delay > 0) await setTimeout(delay)
  return act()
}

/** A root whose next step is kept at hand, so that it can call a tool at an exact moment. */
class Parent {
  readonly children: Session[] = []
  private next?: Promise<Step>

  constructor(
    private readonly traffic: Traffic,
    readonly root: Session,
    private readonly signal?: AbortSignal,
  ) {}

  /** Gives a function that prompts the child, or a new one, without delay, and resolves to the step that reads it. */
  async prepare(way: Way, child?: Session) {
    const prompt = this.traffic.mark("prompt")
    const [tool, option] = way.split(" ")
    const turn = tool === "HTTP" ? undefined : await this.turn()
    return async () => {
      this.signal?.throwIfAborted()
      const reading = this.take((request) => request.parentID === this.root.id && request.news.includes(prompt))
      if (!turn) {
        await child?.prompt(prompt, { delivery: option === "queue" ? "queue" : "steer" })
        return reading
      }
      const task = { agent: "general", description: "Scripted task", background: option === "background" }
      const input = { sessionID: child?.id, prompt, ...(tool === "send" ? { delivery: option } : task) }
      this.next = this.take((request) => request.sessionID === this.root.id)
      turn.call(tool === "send" ? "subagent_send" : "subagent", input).end()
      return reading
    }
  }

  /** Ends the root's turn, so that the next notice finds it idle. */
  async rest() {
    if (this.next) justAnswer(await this.next)
    this.next = undefined
  }

  private async turn() {
    if (this.next) return this.next
    this.signal?.throwIfAborted()
    this.next = this.take((request) => request.sessionID === this.root.id)
    await this.root.prompt("Go on.")
    return this.next
  }

  private take(matches: (request: ModelRequest) => boolean) {
    const what = `a step in the tree of ${this.root.id}`
    return this.traffic.lab.model.take((request) => !this.signal?.aborted && matches(request), what)
  }
}
