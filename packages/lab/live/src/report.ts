import { format } from "prettier"
import type { Called } from "./calls"
import { WAIT_SECONDS, type Finding, type Trial } from "./trial"

const PROTOCOLS = { chat: "Chat", anthropic: "Anthropic Messages", responses: "OpenAI Responses" }

const HEAD = ["Protocol", "Fault", "Build", "Bytes kept", "Next request carried them", "Accepted", "File written"]

const yesNo = (fact: unknown) => (fact ? "yes" : "no")

const names = ({ protocol, at, fault, build }: Trial) => [PROTOCOLS[protocol], `${at} ${fault}`, build]

export const title = (trial: Trial) => names(trial).join(", ")

function row(finding: Finding) {
  const { streamed, kept, next, file } = finding
  const carried = (bytes: number) => (bytes > 0 && bytes < streamed ? `only ${bytes}` : yesNo(bytes))
  return [
    ...names(finding),
    `${kept} of ${streamed}`,
    ...(next ? [carried(next.carried), yesNo(next.accepted)] : [`none within ${WAIT_SECONDS} s`, ""]),
    file === undefined ? "no" : `yes, ${Buffer.byteLength(file)} bytes`,
  ]
}

const CALLS_HEAD = ["Tried", "Called by itself", "Had the argument", "Valid", "Input"]

/** A model's text, as one cell. */
const literal = (text: string) => text.replace(/\s+/g, " ").replace(/[!-/:-@[-`{-~]/g, "\\$&")

const callRow = ({ name, unforced, used, valid, input }: Called) => [
  `\`${name}\``,
  ...[unforced, used, valid].map(yesNo),
  literal(input),
]

const table = (head: string[], body: string[][]) =>
  (body.length > 0 ? [head, head.map(() => "---"), ...body] : []).map((cells) => `| ${cells.join(" | ")} |`).join("\n")

export const markdown = (findings: Finding[], calls: Called[]) =>
  format(`${table(HEAD, findings.map(row))}\n\n${table(CALLS_HEAD, calls.map(callRow))}`, { parser: "markdown" })

/** Whether our build lost work. Nothing is asked of stock, nor of what the model then writes. */
export const fellShort = ({ build, streamed, kept, next }: Finding) =>
  build === "ours" && !(kept === streamed && next?.carried === streamed && next.accepted)
