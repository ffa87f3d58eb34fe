import { EOL } from "node:os"
import { styleText } from "node:util"
import { inertLines } from "#api/escape"

export { inertLines as inert }

const STYLES = { error: "red", warning: "yellow", info: "cyan", success: "green", muted: "dim", title: "bold" } as const

export type Style = keyof typeof STYLES

/** Colours a text of stdout, if that is a terminal. */
export function paint(style: Style, text: string): string {
  const colours = process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb"
  return colours && text !== "" ? styleText(STYLES[style], text) : text
}

/** `JSON.stringify` leaves the control characters above 127 as they are, and some terminals obey those. */
export const json = (value: unknown, indent?: number): string => inertLines(JSON.stringify(value, null, indent))

/** Whoever read our output has gone, as `head` does. That is no error. */
export class ClosedError extends Error {}

const ignore = () => {}

/** Resolves once the text is out, since opencode exits as soon as a command returns. */
export function write(text: string): Promise<void> {
  // The callback gets the error. Without a listener it would be thrown as well.
  process.stdout.off("error", ignore).on("error", ignore)
  return new Promise((resolve, reject) =>
    process.stdout.write(text, (error) => {
      if (!error) return resolve()
      reject("code" in error && error.code === "EPIPE" ? new ClosedError() : error)
    }),
  )
}

export const print = (lines: readonly string[]): Promise<void> => write(lines.map((line) => line + EOL).join(""))

/** Prints data as JSON, or else the lines that say it to a person. */
export const answer = (format: string, data: unknown, lines: () => readonly string[]): Promise<void> =>
  print(format === "json" ? [json(data, 2)] : lines())

/** For stderr: what is not the answer. */
export function remark(text: string): void {
  process.stderr.write(inertLines(text) + EOL)
}

/** Whether a call failed because the server has no supervisor, or one without that method. */
export const isUnavailable = (error: unknown) =>
  ["rpc.unavailable", "rpc.method_not_found"].includes(Object(error).type)

/** The message for a person, whether the error is ours, the RPC's or the client's. */
export function explain(error: unknown, command: string, stock = false): string {
  const { reason, message = String(error) }: Partial<Record<string, string>> = Object(error)
  if (isUnavailable(error) && stock)
    return [
      "The server is stock opencode without the plugin, or with an older one.",
      `To add it, run: ${command} setup`,
      `If you have, see what is wrong with: ${command} doctor`,
    ].join("\n")
  if (isUnavailable(error))
    return [
      "The server is stock opencode or an older build, or its config turns off the plugin opencode.tool.supervise.",
      `If it is the background service, replace it with: ${command} service restart`,
      "To use a private server instead, pass --standalone.",
    ].join("\n")
  return reason === "Transport" ? "The connection to the server was lost. Check that it runs, and try again." : message
}

/** Pads each column but the last. Colours take no room. */
export function columns(rows: ReadonlyArray<readonly string[]>): string[] {
  const widths: number[] = []
  for (const row of rows)
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, Bun.stringWidth(cell))
  const pad = (cell: string, index: number) => cell + " ".repeat((widths[index] ?? 0) - Bun.stringWidth(cell))
  return rows.map((row) => row.map(pad).join("  ").trimEnd())
}
