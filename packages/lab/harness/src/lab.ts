import { setTimeout } from "node:timers/promises"
import { built } from "./binary"
import { install, onPlugin, opened, projectConfig, uninstall } from "./host"
import { isolated, merge, quickRetries, type Config } from "./config"
import { Model } from "./model"
import type { Endpoint } from "./protocols"
import { Sandbox, type Launch } from "./sandbox"
import { reserveService, Server, type RootInput, type ServeOptions, type Truthy } from "./server"
import type { Step } from "./step"
import { detached, Waits } from "./wait"

export interface Overrides {
  binary?: string
  /** Merged over the lab's own. */
  config?: Config | Config[]
  env?: Record<string, string>
  service?: boolean
  /** Runs in place of the binary, and leaves the server's plugin installed. */
  client?: string
  /** A free one unless given. An open page finds a restarted server only on its old port. */
  port?: number
}

export interface LabOptions extends Overrides {
  /** The protocol of the default model, `chat` unless given. The others are there too: see `root`. */
  protocol?: Endpoint
  /** By path in the project, or under `~/`. Plugins go in `.opencode/plugins/`. */
  files?: Record<string, string>
  /** False starts no server, for a test of commands alone. */
  serve?: boolean
  /** True keeps opencode's own delays between retries, and so loads no plugin of the lab's. */
  backoff?: boolean
  /** False keeps no model requests, for a long run. */
  record?: boolean
  /** The deadline of each wait, in ms. */
  timeout?: number
}

/** A scripted model and a sandboxed opencode that talks to nothing else. */
export class Lab {
  readonly sandbox = new Sandbox()
  readonly model: Model
  readonly waits: Waits
  private readonly servers: Server[] = []
  /** The origin of the scripted model. */
  modelURL = ""

  static async start(options: LabOptions = {}) {
    const lab = new Lab(options)
    await lab.boot().catch(async (error) => {
      await lab.stop()
      throw error
    })
    return lab
  }

  /** Runs `body` in a lab of its own, and stops that whatever happens. */
  static async with<T>(options: LabOptions, body: (lab: Lab) => Promise<T>) {
    const lab = await Lab.start(options)
    return body(lab).finally(() => lab.stop())
  }

  private constructor(private readonly options: LabOptions) {
    this.waits = new Waits(options.timeout ?? Number(process.env.LAB_TIMEOUT ?? 45_000), () => this.diagnose())
    this.model = new Model(this.waits, (step) => this.received(step), options.record)
  }

  /** The first server. `events`, `http`, `root`, `session` and `until` are its. */
  get server() {
    const [first] = this.servers
    if (!first) throw new Error("This lab has no server: call serve() first")
    return first
  }

  get events() {
    return this.server.events
  }

  get http() {
    return this.server.http
  }

  root(input?: RootInput) {
    return this.server.root(input)
  }

  session(id: string) {
    return this.server.session(id)
  }

  until<T>(what: string, probe: () => T | Promise<T>) {
    return this.server.until(what, probe)
  }

  /** `until` for what no event announces: a file, a process, streamed tool input. */
  poll<T>(what: string, probe: () => T | Promise<T>, everyMs = 50) {
    return this.waits.for(what, async (signal) => {
      while (true) {
        const answer = await probe()
        if (answer) return answer as Truthy<T>
        await setTimeout(everyMs, undefined, { signal })
      }
    })
  }

  /** Starts another server on the same store. */
  serve(overrides: Overrides = {}) {
    const server = new Server(this, this.launch(overrides))
    this.servers.push(server)
    return server.start().then(opened)
  }

  /** Kills the first server if it runs, and starts it again with the lab's options and these. */
  restart(overrides: Overrides = {}) {
    return this.server.restart(this.launch(overrides)).then(opened)
  }

  /** Runs an opencode command in the sandbox, to its end. */
  run(args: string[], overrides: Overrides = {}) {
    const { output, exited } = this.sandbox.spawn(args, this.launch(overrides))
    const done = this.waits.for(`\`opencode ${args.join(" ")}\` to exit`, () => exited)
    return detached(done.then((code) => ({ code, ...output })))
  }

  /** The binary, config and environment with which the lab starts a process. */
  launch(overrides: Overrides = {}): Launch & Pick<ServeOptions, "service" | "port"> {
    const binary = overrides.binary ?? this.options.binary
    const config = merge(
      isolated(this.modelURL, this.options.protocol),
      ...[this.options.config ?? [], overrides.config ?? []].flat(),
    )
    return {
      binary: overrides.client ?? binary ?? built(),
      config: onPlugin() ? (binary ? uninstall : install)(this.sandbox, config) : config,
      env: { ...this.options.env, ...overrides.env },
      service: overrides.service ?? this.options.service,
      port: overrides.port,
    }
  }

  /** Writes the config of a project, in the way that gives this host our settings. */
  configure(directory: string, config: Config) {
    const labs = merge(...[this.options.config ?? []].flat())
    const [file, text] = [`${directory}/opencode.json`, projectConfig(this.sandbox, config, labs)]
    // An open project may read the file half written.
    if (this.sandbox.read(file) !== text) this.sandbox.write(file, text)
  }

  /** Ends every process and deletes the sandbox. Throws what a responder threw, or a provider refused. */
  async stop() {
    await Promise.allSettled(this.servers.map((server) => server.kill()))
    this.waits.close()
    this.model.close()
    this.sandbox.destroy()
    if (this.model.errors.length > 0) throw this.model.errors[0]
    this.model.assertAccepted()
  }

  private async boot() {
    this.modelURL = await this.model.listen()
    await reserveService(this.sandbox)
    if (!this.options.backoff) this.sandbox.write("~/.config/opencode/plugins/lab-retry.js", quickRetries)
    Object.entries(this.options.files ?? {}).forEach(([file, content]) => this.sandbox.write(file, content))
    if (this.options.serve !== false) await this.serve()
  }

  /** Resolves when the server's events show all that a step has sent, or when the step is closed. */
  private async received({ request, sent, closed }: Step) {
    // A session of `run --standalone` has no stream that the lab could watch.
    if (!this.servers.some((server) => server.session(request.sessionID).events().length > 0)) return
    // The request can overtake the event that says which server runs it.
    const runs = () => this.servers.find((server) => server.running.has(request.sessionID))
    const found = this.servers.map((server) => server.until(`a server to run ${request.sessionID}`, runs))
    const server = await Promise.race([closed, ...found])
    if (!server) return
    const session = server.session(request.sessionID)
    const streamed = (kind: string) => session.events(`session.${kind}.delta`).map((event) => event.data.delta)
    const started = (id: string) => session.events("session.tool.input.started").some((event) => event.data.id === id)
    const over = { closed: false }
    void closed.then(() => (over.closed = true))
    const arrived = () =>
      over.closed ||
      (streamed("text").join("").endsWith(sent.text) &&
        streamed("reasoning").join("").endsWith(sent.reasoning) &&
        sent.announced.every(started))
    await Promise.race([closed, server.until(`opencode to take in the step of ${request.sessionID}`, arrived)])
  }

  private diagnose() {
    const events = this.servers[0]?.events.all.slice(-12) ?? []
    const sections = {
      "Responders threw": this.model.errors.map(String),
      "Requests that were rejected": this.model.refused,
      "Steps that nobody has taken": this.model.holding,
      "Last events": events.map((event) => `${event.type} ${JSON.stringify(event.data)}`),
      "End of the server's log": this.sandbox
        .log()
        .split("\n")
        .filter((line) => line && !/message=(event|"watcher) /.test(line))
        .slice(-10),
    }
    return Object.entries(sections)
      .filter(([, lines]) => lines.length > 0)
      .map(([title, lines]) => `\n\n${title}:\n${lines.map((line) => `  ${line.slice(0, 300)}`).join("\n")}`)
      .join("")
  }
}
