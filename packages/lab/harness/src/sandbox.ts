import { spawn, type ChildProcess } from "node:child_process"
import { randomUUID } from "node:crypto"
import fs from "node:fs"
import { tmpdir } from "node:os"
import path from "node:path"
import type { Config } from "./config"
import { kill, killGroup, processesIn } from "./processes"

export interface Launch {
  binary: string
  config: Config
  env?: Record<string, string>
}

const live = new Set<Sandbox>()
process.once("exit", () => live.forEach((sandbox) => sandbox.destroy()))
// A signal's default action skips the exit handlers, and the servers sit in process groups of their own.
process.once("SIGINT", () => process.exit(130))
process.once("SIGTERM", () => process.exit(143))
process.once("SIGHUP", () => process.exit(129))

/** A private home and project, and the processes started in them. */
export class Sandbox {
  readonly directory = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "opencode-lab-")))
  readonly home = path.join(this.directory, "home")
  readonly project = path.join(this.directory, "project")
  readonly database = path.join(this.home, ".local/share/opencode/opencode.db")
  readonly password = randomUUID()
  private readonly tmp = path.join(this.directory, "tmp")
  private readonly children = new Set<ChildProcess>()

  constructor() {
    for (const directory of [this.home, this.project, this.tmp]) fs.mkdirSync(directory)
    live.add(this)
  }

  /** A relative path is in the project, and `~/` is the sandbox's home. */
  path(file: string) {
    return file.startsWith("~/") ? path.join(this.home, file.slice(2)) : path.resolve(this.project, file)
  }

  write(file: string, content: string) {
    fs.mkdirSync(path.dirname(this.path(file)), { recursive: true })
    fs.writeFileSync(this.path(file), content)
  }

  read(file: string) {
    return fs.existsSync(this.path(file)) ? fs.readFileSync(this.path(file), "utf8") : undefined
  }

  log() {
    return this.read("~/.local/share/opencode/log/opencode.log") ?? ""
  }

  /** Built from nothing, because opencode picks up provider keys from its environment. */
  env(launch: Omit<Launch, "binary">): NodeJS.ProcessEnv {
    return {
      PATH: process.env.PATH ?? "",
      HOME: this.home,
      TMPDIR: this.tmp,
      ...(process.platform === "win32" && this.windowsEnv()),
      OPENCODE_PASSWORD: this.password,
      OPENCODE_CONFIG_CONTENT: JSON.stringify(launch.config),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_FREE_MODELS: "1",
      OPENCODE_DISABLE_CLAUDE_CODE: "1",
      ...launch.env,
    }
  }

  // Windows ignores HOME, and fills in the user's own folders for the variables that are missing.
  private windowsEnv() {
    const { SystemRoot, ComSpec, PATHEXT, ProgramFiles } = process.env
    const data = (name: string) => path.join(this.home, "AppData", name)
    const folders = { USERPROFILE: this.home, APPDATA: data("Roaming"), LOCALAPPDATA: data("Local") }
    return { SystemRoot, ComSpec, PATHEXT, ProgramFiles, ...folders, TEMP: this.tmp, TMP: this.tmp }
  }

  spawn(args: string[], launch: Launch) {
    if (!fs.existsSync(launch.binary)) throw new Error(`${launch.binary} does not exist. Run \`npm run build\` first.`)
    const child = spawn(launch.binary, args, {
      cwd: this.project,
      env: this.env(launch),
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    })
    const output = { stdout: "", stderr: "" }
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text))
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text))
    this.children.add(child)
    const exited = new Promise<number | null>((resolve, reject) => child.once("close", resolve).once("error", reject))
    child.once("exit", () => this.children.delete(child))
    return { child, output, exited }
  }

  /** What runs in this sandbox, with the shells that a killed server left behind. */
  processes() {
    return processesIn(this.directory, this.home)
  }

  destroy() {
    if (!live.delete(this)) return
    this.children.forEach((child) => child.pid && killGroup(child.pid))
    this.processes().forEach(({ pid }) => kill(pid))
    if (process.env.LAB_KEEP) return console.error(`Kept ${this.directory}`)
    fs.rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 })
  }
}
