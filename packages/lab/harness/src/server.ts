import { once } from "node:events"
import { createServer, type AddressInfo } from "node:net"
import { setTimeout } from "node:timers/promises"
import { Http } from "./http"
import type { Model } from "./model"
import { endpoints, type Endpoint } from "./protocols"
import type { Launch, Sandbox } from "./sandbox"
import { Session } from "./session"
import { Journal, type Waits } from "./wait"
import { isRunEnd, isStepEnd, type Event, type Json } from "./wire"

export interface ServeOptions extends Launch {
  /** Runs `serve --service`, which resumes unfinished work when it starts. */
  service?: boolean
  port?: number
}

/** The input of `POST /api/session`. `protocol` chooses the model, which children inherit. */
export type RootInput = Record<string, Json> & { protocol?: Endpoint }

export interface Surroundings {
  sandbox: Sandbox
  model: Model
  waits: Waits
}

/** One `opencode serve`. Its event record and its session handles last across restarts. */
export class Server {
  readonly events: Journal<Event>
  readonly http: Http
  /** The sessions that the event stream shows as executing. */
  readonly running = new Set<string>()
  /** Those of them that it shows inside a step. */
  readonly stepping = new Set<string>()
  url = ""
  private process?: ReturnType<Sandbox["spawn"]>

  constructor(
    readonly around: Surroundings,
    private options: ServeOptions,
  ) {
    this.events = new Journal(around.waits)
    this.http = new Http(() => this.url, around.sandbox.password, around.sandbox.project)
    this.events.on((event) => {
      // A service resumes its runs before the stream is connected, so their start may be missed.
      if (/^session\.(execution|step)\.started$/.test(event.type)) this.running.add(event.data.sessionID)
      if (isRunEnd(event)) this.running.delete(event.data.sessionID)
      if (event.type === "session.step.started") this.stepping.add(event.data.sessionID)
      if (isStepEnd(event) || isRunEnd(event)) this.stepping.delete(event.data.sessionID)
    })
  }

  get port() {
    return Number(new URL(this.url).port)
  }

  get pid() {
    return this.process?.child.pid
  }

  /** Resolves once the event stream is connected. `changes` also hold for later starts. */
  async start(changes: Partial<ServeOptions> = {}) {
    if (this.process) throw new Error("This server is running: kill() or stop() it first")
    this.options = { ...this.options, ...changes }
    const { sandbox, waits } = this.around
    // A service takes its port and password from this file, and so do the commands that look for it.
    if (this.options.service) await reserveService(sandbox, this.options.port)
    const mode = this.options.service ? ["--service"] : ["--port", String(this.options.port ?? 0)]
    const args = ["serve", "--hostname", "127.0.0.1", ...mode]
    const { child, output, exited } = (this.process = sandbox.spawn(args, this.options))
    const died = exited.then((code) => {
      throw new Error(`opencode serve exited with ${code}:\n${output.stdout}${output.stderr}`)
    })
    const listening = new Promise<string>((resolve) =>
      child.stdout.on("data", () => {
        const url = /listening on (\S+)\n/.exec(output.stdout)?.[1]
        if (url) resolve(url)
      }),
    )
    await waits.for("the server to start", async (signal) => {
      this.url = await Promise.race([listening, died])
      const connected = this.events.find((event) => event.type === "server.connected", this.events.mark(), signal)
      await Promise.race([connected, died, this.follow()])
    })
    return this
  }

  /** A crash: SIGKILL for the server alone, so its shells live on as they would. */
  kill() {
    return this.end("SIGKILL")
  }

  stop() {
    return this.end("SIGTERM")
  }

  /** Kills the server if it runs, and starts it again on the same store. */
  async restart(changes: Partial<ServeOptions> = {}) {
    await this.kill()
    return this.start(changes)
  }

  async root({ protocol, ...input }: RootInput = {}) {
    const provider = protocol && endpoints[protocol].provider
    const model = provider && { providerID: provider.id, id: provider.model }
    const location = { directory: this.around.sandbox.project }
    return this.session((await this.http.post("/session", { title: "Root", location, model, ...input })).data.id)
  }

  session(id: string) {
    return new Session(this, id)
  }

  /** Asks `probe` now and after each event, until its answer is truthy. */
  until<T>(what: string, probe: () => T | Promise<T>) {
    return this.around.waits.for(what, async (signal) => {
      while (true) {
        const mark = this.events.mark()
        const answer = await probe()
        if (answer) return answer as Truthy<T>
        await this.events.find(() => true, mark, signal)
      }
    })
  }

  private async follow() {
    while (!(await this.http.follow((event) => this.events.add(event)))) await setTimeout(10)
  }

  private async end(signal: NodeJS.Signals) {
    const child = this.process?.child
    this.process = undefined
    if (child?.exitCode === null && child.signalCode === null && child.kill(signal))
      await this.around.waits.for(`the server to exit on ${signal}`, () => once(child, "exit"))
    this.running.clear()
    this.stepping.clear()
  }
}

export type Truthy<T> = Exclude<T, undefined | null | false | 0 | "">

/** Gives the sandbox's background service a free port, so that it never meets the user's own on the default one. */
export async function reserveService(sandbox: Sandbox, wanted = 0) {
  const probe = createServer()
  await once(probe.listen(wanted, "127.0.0.1"), "listening")
  const port = (probe.address() as AddressInfo).port
  await once(probe.close(), "close")
  sandbox.write("~/.config/opencode/service.json", JSON.stringify({ port, password: sandbox.password }))
}
