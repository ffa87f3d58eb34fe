// Reaches a server as opencode's own commands do, with the published client and the opencode on the PATH.
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { isUnauthorizedError, OpenCode } from "@opencode/client/promise"
import { Service } from "@opencode/client/service"
import spawn from "cross-spawn"
import { Effect, type Scope } from "effect"
import { authorization, type Endpoint } from "../endpoint"
import type { Host } from "../main"
import { COMMAND, type Install } from "./install"
import { findProgram, isTooOld, output, programAt } from "./program"

const attempt = <Value>(run: (signal: AbortSignal) => Promise<Value>) =>
  Effect.tryPromise({ try: run, catch: (error) => (error instanceof Error ? error : new Error(String(error))) })

const client = (endpoint: Endpoint) => OpenCode.make({ baseUrl: endpoint.url, headers: authorization(endpoint) })

const at = (url: string, password: string | undefined): Endpoint => ({
  url,
  auth: password ? { username: "opencode", password } : undefined,
})

async function named(url: string) {
  const endpoint = at(url, process.env.OPENCODE_PASSWORD ?? process.env.OPENCODE_SERVER_PASSWORD)
  if (!/^https?:$/.test(URL.parse(url)?.protocol ?? ""))
    throw new Error(`--server takes an address such as http://127.0.0.1:4096, not "${url}".`)
  await client(endpoint)
    .server.info({ signal: AbortSignal.timeout(5000) })
    .catch((error) => {
      if (!isUnauthorizedError(error)) throw new Error(`No opencode server answers at ${url}.`)
      throw new Error(`The server at ${url} wants ${endpoint.auth ? "another" : "its"} password in OPENCODE_PASSWORD.`)
    })
  return endpoint
}

function opencode(install: Install) {
  const program = findProgram(programAt(install.binary ?? "opencode"))
  if (program && !isTooOld(program)) return program.command
  if (install.built) return install.built
  throw new Error(
    `No server is running, and opencode 2 is not on the PATH to start one. Start opencode, or pass --server <url>.\n` +
      `To use our own build of opencode instead, run: ${COMMAND} --version`,
  )
}

/** The server ends when its input closes, so it goes with this process however that ends. */
async function standalone(command: string, stops: Array<() => Promise<unknown>>): Promise<Endpoint> {
  const password = randomBytes(32).toString("base64url")
  const env = { ...process.env, OPENCODE_PASSWORD: password }
  const server = spawn(command, ["serve", "--stdio", "--port", "0"], { env, stdio: ["pipe", "pipe", "ignore"] })
  const exited = once(server, "exit")
  stops.push(() => (server.stdin?.end(), exited))
  const ready = server.stdout && once(createInterface(server.stdout), "line")
  const [line] = (await Promise.race([ready, exited.then(() => undefined)])) ?? []
  if (!line) throw new Error(`opencode's server did not start. To see why, run: ${command} serve`)
  return { ...at(JSON.parse(line).url, password), pid: server.pid }
}

async function service(command: string) {
  output(command, "service", "start")
  const endpoint = await Service.discover()
  if (!endpoint) throw new Error(`The background service did not start. To see why, run: ${command} service start`)
  return endpoint
}

/** A private server that it starts ends with the scope. */
export const makeHost = (install: Install): Effect.Effect<Host, never, Scope.Scope> =>
  Effect.gen(function* () {
    const stops: Array<() => Promise<unknown>> = []
    yield* Effect.addFinalizer(() => Effect.promise(() => Promise.allSettled(stops.map((stop) => stop()))))

    async function resolve(flags: Parameters<Host["resolve"]>[0]) {
      if (flags.server !== undefined && flags.standalone) throw new Error("Give only one of --server and --standalone.")
      if (flags.server !== undefined) return named(flags.server)
      const running = flags.standalone ? undefined : await Service.discover()
      if (running) return running
      const command = opencode(install)
      const alone = flags.standalone || output(command, "service", "get", "disabled") === "true"
      return alone ? standalone(command, stops) : service(command)
    }

    return {
      command: COMMAND,
      stock: install.binary === undefined,
      resolve: (flags) => attempt(async () => ({ endpoint: await resolve(flags) })),
      discover: attempt(() => Service.discover()),
      client,
    }
  })
