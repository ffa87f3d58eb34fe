import { styleText } from "node:util"
import type { Beat } from "./parent"

type Style = Parameters<typeof styleText>[0]

const colour = process.stdout.isTTY && !process.env.NO_COLOR
export const paint = (style: Style, text: string) => (colour ? styleText(style, text) : text)

export function print(beat: Beat) {
  console.log(format(beat))
}

function format(beat: Beat) {
  switch (beat.type) {
    case "scene":
      return paint("yellow", `\n* ${beat.text}\n`)
    case "user":
      return labelled("user", "green", beat.text)
    case "parent":
      return labelled("parent", "cyan", beat.text)
    case "notice":
      return labelled("notice", "magenta", beat.text)
    case "call":
      return labelled("", "bold", `${paint("bold", beat.tool)} ${JSON.stringify(beat.input)}`)
    case "result":
      return labelled("", "dim", quote(beat.text, beat.error ? "red" : "dim"))
  }
}

const labelled = (label: string, style: Style, text: string) =>
  paint(style, label.padEnd(8)) + text.replaceAll("\n", `\n${" ".repeat(8)}`)

/** A long result loses its middle, and says so. */
function quote(text: string, style: Style) {
  const lines = text.trimEnd().split("\n")
  const shown =
    lines.length > 22 ? [...lines.slice(0, 10), `... ${lines.length - 20} more lines`, ...lines.slice(-10)] : lines
  return shown.map((line) => paint(style, `| ${line}`)).join("\n")
}
