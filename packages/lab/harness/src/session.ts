import { randomUUID } from "node:crypto"
import { setTimeout } from "node:timers/promises"
import type { Responder } from "./model"
import type { ModelRequest } from "./request"
import type { Server } from "./server"
import type { Step } from "./step"
import { detached, type WaitOptions } from "./wait"
import {
  isNotice,
  isRunEnd,
  isStepEnd,
  isToolEnd,
  namesChild,
  sessionOf,
  type Event,
  type Json,
  type Notice,
} from "./wire"

/** In milliseconds. A run that is not held has mostly ended by then. */
const HELD_POLL = 15

export interface ToolResult {
  callID: string
  /** What the model is shown. If the call ended the run, what was stored. */
  text: string
  error: boolean
  metadata: Json
  /** The request that carried the result, unless the call ended the run. */
  request?: ModelRequest
}

export interface SpawnInput {
  agent?: string
  description?: string
  prompt?: string
  background?: boolean
  sessionID?: string
}

/** A child, with the result of the call that launched it. In the foreground that comes when the child ends. */
export type Child = Session & { result: Promise<ToolResult> }

/** A session, driven from both sides: as its model, and as its user. */
export class Session {
  constructor(
    readonly server: Server,
    readonly id: string,
  ) {}

  /** The session's next model request, held open. For a root, call it before the request is due, or `hold()`. */
  step() {
    return this.model.take((request) => request.sessionID === this.id, `a model request of ${this.id}`)
  }

  /** Answers the next step with `text`, and waits for the turn to end. */
  async finish(text = "Done.") {
    const step = await this.step()
    const since = this.server.events.mark()
    step.text(text).end()
    await this.waits.for(`the turn of ${this.id} to end`, (signal) => this.turnEnd(since, signal))
    return step
  }

  /** Keeps a root's steps for `step()`, as a child's are. */
  hold() {
    this.model.respond("hold", this.id)
    return this
  }

  /** Answers each step that nobody waits for. Without a responder, goes back to the default. */
  respond(responder?: Responder) {
    this.model.respond(responder, this.id)
    return this
  }

  /** Has the session's model call a tool. A root is prompted for it; a child uses its next step, unless given one. */
  call(name: string, input: unknown = {}, step?: Step) {
    return detached(this.begin(name, input, step).then((call) => call.result))
  }

  /** Calls `subagent`, and resolves as soon as the child exists. */
  spawn(input: SpawnInput = {}) {
    return this.launch("subagent", { agent: "general", description: "Scripted task", prompt: "Do the task.", ...input })
  }

  /** Calls any tool that names a child in its metadata, such as `subagent_fork`, and resolves as soon as it has. */
  async launch(name: string, input: Record<string, Json>): Promise<Child> {
    const { callID, since, result } = await this.begin(name, input)
    const named = await this.event((event) => event.data.id === callID && namesChild(event), {
      since,
      what: `${name} of ${this.id} to start a child`,
    })
    const childID = named.data.metadata?.sessionID
    if (!childID) throw new Error(`${name} started no child: ${(await result).text}`)
    if (input.background) await result
    return Object.assign(this.server.session(childID), { result })
  }

  /** Writes to the session as its user. */
  async prompt(text: string, input: { delivery?: "steer" | "queue" } = {}) {
    return (await this.http.post(`${this.path}/prompt`, { text, ...input })).data
  }

  interrupt() {
    return this.http.post(`${this.path}/interrupt`)
  }

  rename(title: string) {
    return this.http.patch(this.path, { title })
  }

  remove() {
    return this.http.delete(this.path)
  }

  /** Compacts a session that is not held in a step, and waits for that. */
  async compact() {
    const since = this.server.events.mark()
    await this.http.post(`${this.path}/compact`)
    await this.event("session.compaction.ended", { since })
    await this.idle()
  }

  async info() {
    return (await this.http.get(this.path)).data
  }

  /** Oldest first. */
  messages(): Promise<Json[]> {
    return this.http.list(`${this.path}/message`, { order: "asc" })
  }

  async inbox(): Promise<Json[]> {
    return (await this.http.get(`${this.path}/inbox`)).data
  }

  async children() {
    const children = await this.http.list("/session", { parentID: this.id, order: "asc" })
    return children.map((child) => this.server.session(child.id))
  }

  /** The RPC snapshot of this session's tree. */
  snapshot() {
    return this.http.rpc("subagent", "snapshot", { sessionID: this.id })
  }

  /** The status record of this descendant, as its handle's server sees it now. */
  async record() {
    return (await this.snapshot()).sessions.find((status: Json) => status.sessionID === this.id)
  }

  /** The states that were announced for this descendant so far. */
  states(): string[] {
    return this.events("rpc.subagent.state").map((event) => event.data.state)
  }

  /** Waits until the state that was last announced for this descendant is `state`, and gives that record. */
  reaches(state: string): Promise<Json> {
    return this.server.until(`${this.id} to be ${state}`, () => {
      const record = this.events("rpc.subagent.state").at(-1)?.data
      return record?.state === state && record
    })
  }

  /** Waits until nothing in this session's tree runs or is about to, and gives its status records. */
  rested(): Promise<Json[]> {
    return this.server.until(`the tree of ${this.id} to rest`, async () => {
      const { tree, sessions } = await this.snapshot()
      return tree.state === "idle" && sessions
    })
  }

  /** The model requests so far, without title and compaction ones. */
  requests() {
    return this.model.requests.all.filter((request) => request.sessionID === this.id && request.kind === "step")
  }

  /** The recorded events about this session. */
  events(type?: string) {
    return this.server.events.all.filter((event) => sessionOf(event) === this.id && (!type || event.type === type))
  }

  /** The first event about this session that matches, recorded or still to come. */
  event(match: string | ((event: Event) => unknown), options: WaitOptions = {}) {
    const matches = typeof match === "string" ? (event: Event) => event.type === match : match
    const what = `an event of ${this.id}: ${match}`
    return this.server.events.until((event) => sessionOf(event) === this.id && matches(event), { what, ...options })
  }

  /** Resolves when this session has nothing to do: it has no run, or its run is only held open for its subagents. */
  idle() {
    return this.waits.for(`${this.id} to go idle`, (signal) => Promise.race([this.stopped(signal), this.held(signal)]))
  }

  /** Resolves when the server is not running this session, held or not, and the recorded events say so too. */
  ended() {
    return this.waits.for(`the run of ${this.id} to end`, (signal) => this.stopped(signal))
  }

  /** Whether its turn is over, and its run stays open for its subagents. Stock opencode holds no run. */
  async isHeld(): Promise<boolean> {
    return (await this.snapshot().catch(() => undefined))?.held === true
  }

  /** The notices about children so far, from the store: delivered ones, then those in the inbox. */
  async notices(child?: { id: string }): Promise<Notice[]> {
    // The inbox comes first, so that a notice which is delivered between the two reads is not missed.
    const pending = (await this.inbox()).map((item) => ({ ...item.payload, id: item.id, delivered: false }))
    const stored = await this.http.list(`${this.path}/message`, { order: "asc", type: "synthetic" })
    const delivered = stored.map((message) => ({ ...message, delivered: true }))
    return [...delivered, ...pending.filter((item) => !stored.some((message) => message.id === item.id))]
      .filter((item) => isNotice(item) && (!child || item.metadata.childID === child.id))
      .map(({ id, text, metadata, delivered }) => ({
        id,
        text,
        childID: metadata.childID,
        state: metadata.state,
        delivered,
      }))
  }

  /** Waits for a notice about `child`: the first, or the `nth`, of those in `state` if one is given. */
  notice(child?: { id: string }, { state, nth = 1 }: { state?: string; nth?: number } = {}) {
    return this.server.until(
      `notice ${nth} ${state ? `(${state}) ` : ""}about ${child?.id ?? "any child"} in ${this.id}`,
      async () => (await this.notices(child)).filter((notice) => !state || notice.state === state)[nth - 1],
    )
  }

  /** Waits for an open permission ask of this session. */
  async ask() {
    const request = await this.open("permission")
    const reply = (decision: string, message?: string) =>
      this.http.post(`${this.path}/permission/${request.id}/reply`, { decision, message })
    return {
      request,
      allow: () => reply("once"),
      reject: (message?: string) => reply("reject", message),
    }
  }

  /** Waits for an open question of this session. `answer` takes one value for each field. */
  async question() {
    const form = await this.open("form")
    return {
      form,
      answer: (...values: Json[]) =>
        this.http.post(`${this.path}/form/${form.id}/reply`, {
          answer: Object.fromEntries(values.map((value, index) => [form.fields[index].key, value])),
        }),
      dismiss: () => this.http.delete(`${this.path}/form/${form.id}`),
    }
  }

  private async stopped(signal: AbortSignal) {
    const { events, running } = this.server
    await this.http.post(`/experimental/session/${this.id}/wait`)
    while (running.has(this.id)) await events.find(() => !running.has(this.id), events.mark(), signal)
  }

  /** No event says that a run is held, so this asks, but only while the events show the run between two steps. */
  private async held(signal: AbortSignal) {
    const between = () => this.server.running.has(this.id) && !this.server.stepping.has(this.id)
    do await setTimeout(HELD_POLL, undefined, { signal })
    while (!between() || !(await this.isHeld()) || !between())
  }

  /** Waits for the end of the turn that has a step open at `since`. Its run then ends too, or is held. */
  private turnEnd(since: number, signal: AbortSignal) {
    const own = (matches: (event: Event) => boolean) =>
      this.server.events.find((event) => matches(event) && sessionOf(event) === this.id, since, signal)
    return Promise.race([own(isRunEnd), own(isStepEnd).then(() => this.held(signal))])
  }

  private open(kind: "permission" | "form") {
    return this.server.until(
      `a ${kind} request of ${this.id}`,
      async (): Promise<Json> => (await this.http.get(`${this.path}/${kind}`)).data[0],
    )
  }

  private async begin(name: string, input: unknown, taken?: Step) {
    const step = taken ?? (await this.turn(name))
    const since = this.server.events.mark()
    const [callID = ""] = step.call(name, input).end().sent.callIDs
    const result = this.waits.for(`the result of ${name} in ${this.id}`, (signal) =>
      this.outcome(callID, since, signal),
    )
    return { callID, since, result }
  }

  /** A step in which to call a tool. The prompt is unique, so that a step woken by a notice is not taken for it. */
  private async turn(name: string) {
    const driven = (await this.info()).parentID || this.model.policies.get(this.id) === "hold"
    if (driven) return this.step()
    const text = `Call ${name} (${randomUUID().slice(0, 8)}).`
    const step = this.model.take(
      (request) => request.sessionID === this.id && request.text.includes(text),
      `${this.id} to get a turn for ${name}`,
    )
    await this.prompt(text)
    return step
  }

  private async outcome(callID: string, since: number, signal: AbortSignal): Promise<ToolResult> {
    const { events } = this.server
    const step = (matches: (routed: { step: Step; unscripted: boolean }) => boolean) =>
      this.model.routed.find((routed) => routed.step.request.sessionID === this.id && matches(routed), 0, signal)
    const shown = step(({ step }) => step.request.result(callID) !== undefined)
    const scripted = step((routed) => !routed.unscripted)
    const settled = await events.find((event) => isToolEnd(event) && event.data.id === callID, since, signal)
    const after = events.all.lastIndexOf(settled)
    // A root that only acknowledges the result is left to go idle, so that the next call starts a turn of its own.
    await Promise.race([scripted, this.turnEnd(after, signal)])
    const request = (await Promise.race([shown, undefined]))?.step.request
    const stored = settled.data.error?.message ?? settled.data.content.map((part: Json) => part.text ?? "").join("\n")
    const error = settled.type === "session.tool.failed"
    return { callID, text: request?.result(callID) ?? stored, error, metadata: settled.data.metadata, request }
  }

  private get path() {
    return `/session/${this.id}`
  }

  private get http() {
    return this.server.http
  }

  private get waits() {
    return this.server.around.waits
  }

  private get model() {
    return this.server.around.model
  }
}
