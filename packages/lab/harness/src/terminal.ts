import { spawn, type IPty } from "@lydell/node-pty"
import xterm from "@xterm/headless"
import type { Lab, Overrides } from "./lab"
import type { Truthy } from "./server"

export interface TerminalOptions extends Overrides {
  cols?: number
  rows?: number
}

export const KEYS = { enter: "\r", escape: "\x1b" }

/** opencode's sidebar takes this many columns at the right edge. */
const SIDEBAR = 42

/** The TUI, attached to the lab's server and showing a session. */
export const attach = (lab: Lab, session: { id: string }, options?: TerminalOptions) =>
  new Terminal(lab, ["--server", lab.server.url, "--session", session.id], options)

/** opencode in a pseudo-terminal in the lab's sandbox, with a terminal emulator as its screen. */
export class Terminal {
  private readonly pty: IPty
  private readonly emulator: xterm.Terminal
  /** Gives the exit code. */
  readonly exited: Promise<number>

  constructor(
    private readonly lab: Lab,
    args: string[],
    { cols = 140, rows = 40, ...overrides }: TerminalOptions = {},
  ) {
    const launch = lab.launch(overrides)
    const env = { ...lab.sandbox.env(launch), COLORTERM: "truecolor", LANG: "C.UTF-8" }
    this.emulator = new xterm.Terminal({ cols, rows, allowProposedApi: true })
    this.pty = spawn(launch.binary, args, { name: "xterm-256color", cols, rows, cwd: lab.sandbox.project, env })
    this.pty.onData((data) => this.emulator.write(data))
    // The TUI asks the terminal what it can do, and waits for the answers.
    this.emulator.onData((data) => this.pty.write(data))
    this.exited = new Promise((resolve) => this.pty.onExit(({ exitCode }) => resolve(exitCode)))
  }

  /** The text on screen, from a column on. */
  screen(from = 0) {
    const buffer = this.emulator.buffer.active
    const line = (y: number) =>
      buffer.getLine(buffer.viewportY + y)?.translateToString(true, from, this.emulator.cols) ?? ""
    return Array.from({ length: this.emulator.rows }, (_, y) => line(y).trimEnd()).join("\n")
  }

  /** The text in the sidebar's columns, without its left padding. */
  sidebar() {
    return this.screen(this.emulator.cols - SIDEBAR + 2)
  }

  /** Asks `probe` after each whole frame, until its answer is truthy. A failure shows the screen. */
  until<T>(what: string, probe: () => T) {
    const found = this.lab.waits.for(what, (signal) => {
      return new Promise<Truthy<T>>((resolve) => {
        const check = () => {
          const answer = !this.emulator.modes.synchronizedOutputMode && probe()
          if (answer) resolve(answer as Truthy<T>)
        }
        const listener = this.emulator.onWriteParsed(check)
        signal.addEventListener("abort", () => listener.dispose())
        check()
      })
    })
    return found.catch((error: Error) => {
      throw Object.assign(error, { message: `${error.message}\n\nThe screen:\n${this.screen()}` })
    })
  }

  /** Waits for a text, and gives the screen that has it. */
  shows(text: string | RegExp, where: "screen" | "sidebar" = "screen") {
    return this.until(`the ${where} to show ${text}`, () => has(this[where](), text) && this[where]())
  }

  hides(text: string | RegExp, where: "screen" | "sidebar" = "screen") {
    return this.until(`the ${where} to stop showing ${text}`, () => !has(this[where](), text) && this[where]())
  }

  /** The last cell on screen at which a text starts, counted from 0. */
  locate(text: string, where: "screen" | "sidebar" = "screen") {
    const from = where === "sidebar" ? this.emulator.cols - SIDEBAR : 0
    const lines = this.screen(from).split("\n")
    const y = lines.findLastIndex((line) => line.includes(text))
    if (y < 0) throw new Error(`The ${where} does not show ${text}:\n${this.screen()}`)
    const x = from + (lines[y]?.indexOf(text) ?? 0)
    const cell = this.emulator.buffer.active.getLine(y)?.getCell(x)
    return { x, y, colour: cell?.getFgColor(), bold: Boolean(cell?.isBold()) }
  }

  type(keys: string) {
    this.pty.write(keys)
  }

  click({ x, y }: { x: number; y: number }) {
    this.type(`\x1b[<0;${x + 1};${y + 1}M\x1b[<0;${x + 1};${y + 1}m`)
  }

  resize(cols: number, rows: number) {
    this.emulator.resize(cols, rows)
    this.pty.resize(cols, rows)
  }

  /** Hangs up, as closing the window does. */
  close() {
    this.pty.kill("SIGHUP")
    return this.lab.waits.for("the terminal's program to exit", () => this.exited)
  }
}

const has = (shown: string, text: string | RegExp) =>
  typeof text === "string" ? shown.includes(text) : text.test(shown)
