import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { buffer } from "node:stream/consumers"
import { endpointAt, endpoints } from "./protocols"
import type { Refusal } from "./protocols/protocol"
import { ModelRequest } from "./request"
import { Step } from "./step"
import { Journal, type Waits } from "./wait"

export type Responder = (step: Step) => unknown

/** What becomes of a step that nobody is waiting for. */
type Policy = Responder | "hold"

const SUMMARY = "## Objective\n- Carry on with the scripted task.\n\n## Next Move\n1. Continue."

export const justAnswer: Responder = (step) => step.text("Noted.").end()

export type Rejection = Refusal & { request: ModelRequest }

interface Taker {
  matches: (request: ModelRequest) => unknown
  take: (step: Step) => void
}

/**
 * A model on loopback, on every protocol. A step goes to the first `take` that matches it, else to its session's
 * policy, else to the model's. With none of them a child's step is held and a root's is just answered.
 */
export class Model {
  /** Every request, title and compaction ones included. */
  readonly requests: Journal<ModelRequest>
  /** Each step once it has been routed, and whether the lab answered it for want of a script. */
  readonly routed: Journal<{ step: Step; unscripted: boolean }>
  /** What responders threw. */
  readonly errors: unknown[] = []
  readonly policies = new Map<string, Policy>()
  /** The sessions whose compaction requests are steps like any other, and so can be held. */
  readonly scriptedCompactions = new Set<string>()

  private policy?: Policy
  private readonly rejections: Journal<Rejection>
  private readonly unexpected = new Set<Rejection>()
  private readonly held = new Set<Step>()
  private readonly takers = new Set<Taker>()
  private readonly server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) =>
    this.serve(request, response).catch(() => response.destroy()),
  )

  constructor(
    private readonly waits: Waits,
    private readonly acknowledge: (step: Step) => Promise<unknown>,
    record = true,
  ) {
    this.requests = new Journal(waits, record)
    this.routed = new Journal(waits, false)
    this.rejections = new Journal(waits)
  }

  /** Gives the origin. Each protocol has a path of its own under it. */
  async listen() {
    await once(this.server.listen(0, "127.0.0.1"), "listening")
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`
  }

  close() {
    this.server.closeAllConnections()
    this.server.close()
  }

  /** Sets the policy of one session, or of all that have none, and applies it to the steps already held. */
  respond(policy: Policy | undefined, sessionID?: string) {
    if (sessionID === undefined) this.policy = policy
    if (sessionID !== undefined && policy) this.policies.set(sessionID, policy)
    if (sessionID !== undefined && !policy) this.policies.delete(sessionID)
    const held = [...this.held]
    this.held.clear()
    held.forEach((step) => this.dispatch(step))
  }

  /** Takes the next step that matches, of any session. */
  take(matches: Taker["matches"] = () => true, what = `a model request matching ${matches}`, timeout?: number) {
    return this.waits.for(
      what,
      (signal) => {
        const step = [...this.held].find((step) => matches(step.request))
        if (step && this.held.delete(step)) return Promise.resolve(step)
        return new Promise<Step>((take) => {
          const taker = { matches, take }
          this.takers.add(taker)
          signal.addEventListener("abort", () => this.takers.delete(taker))
        })
      },
      timeout,
    )
  }

  /** Waits for a request that the provider refuses, which then does not fail the test. */
  async rejected(matches: Taker["matches"] = () => true) {
    const found = (rejection: Rejection) => this.unexpected.has(rejection) && matches(rejection.request)
    const rejection = await this.rejections.until(found, { what: "a request to be rejected" })
    this.unexpected.delete(rejection)
    return rejection
  }

  /** The refusals that no `rejected()` has taken. */
  get refused() {
    return [...this.unexpected].map(
      ({ request, status, message }) => `${request.protocol} gave ${request.sessionID} a ${status}: ${message}`,
    )
  }

  /** Throws if a request was refused since the last check, and nobody expected it. */
  assertAccepted() {
    const { refused } = this
    this.unexpected.clear()
    if (refused.length > 0) throw new Error(`The provider rejected a request:\n${refused.join("\n")}`)
  }

  /** The sessions that have a step which nobody has taken. */
  get holding() {
    return [...this.held].map((step) => step.request.sessionID)
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse) {
    const protocol = endpointAt(incoming.url ?? "")
    if (!protocol) return void response.writeHead(404).end()
    const request = new ModelRequest(incoming.headers, await buffer(incoming), protocol)
    const step = new Step(request, response, this.acknowledge)
    this.requests.add(request)
    const [refusal] = endpoints[protocol].refusals(request)
    if (!refusal) return this.route(step)
    const rejection = { ...(typeof refusal === "string" ? { status: 400, message: refusal } : refusal), request }
    this.unexpected.add(rejection)
    this.rejections.add(rejection)
    step.fail(rejection.status, rejection)
  }

  private route(step: Step) {
    void step.closed.then(() => this.held.delete(step))
    const kind = step.request.kind
    if (kind === "title") return void step.text("Scripted session").end()
    if (kind === "compaction" && !this.scriptedCompactions.has(step.request.sessionID))
      return void step.text(SUMMARY).end()
    this.routed.add({ step, unscripted: this.dispatch(step) === justAnswer })
  }

  private dispatch(step: Step) {
    const taker = [...this.takers].find((taker) => taker.matches(step.request))
    if (taker && this.takers.delete(taker)) return taker.take(step)
    const policy =
      this.policies.get(step.request.sessionID) ?? this.policy ?? (step.request.parentID ? "hold" : justAnswer)
    if (policy === "hold") return void this.held.add(step)
    void this.run(policy, step)
    return policy
  }

  private async run(responder: Responder, step: Step) {
    try {
      await responder(step)
    } catch (error) {
      this.errors.push(error)
    }
  }
}
