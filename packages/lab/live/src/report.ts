import { format } from "prettier"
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

export function markdown(findings: Finding[]) {
  const rows = [HEAD, HEAD.map(() => "---"), ...findings.map(row)]
  return format(rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n"), { parser: "markdown" })
}

/** Whether our build lost work. Nothing is asked of stock, nor of what the model then writes. */
export const fellShort = ({ build, streamed, kept, next }: Finding) =>
  build === "ours" && !(kept === streamed && next?.carried === streamed && next.accepted)
