import { listed } from "./actions"
import { askLines, type Request } from "./ask"
import { UNAPPLIED } from "./changes"
import { quote as inCells } from "./clip"
import { fields } from "./fields"
import { count, plain } from "./text"

export interface Presentation {
  readonly icon: string
  readonly title: string
  readonly lines: string[]
}

const list = new Intl.ListFormat("en-GB")

/** The wording of an ask of the supervision tools. Undefined for any other. A browser brings its own `quote`. */
export function presentAsk(request: Request, quote = inCells): Presentation | undefined {
  const metadata = fields(request.metadata)
  const input = fields(request.input)
  const agent = fields(request).texts("resources")[0]
  const sessionID = metadata.text("sessionID")
  const description = metadata.text("description")
  const kind = agent && agent !== "*" ? `${plain(agent)} subagent` : "subagent"
  const child = `the ${kind} ${description ? quote(description) : (sessionID ?? "")}`.trimEnd()
  const prompt = input.text("prompt")
  const message = prompt ? [`Message: ${quote(prompt, 200)}`] : []

  if (request.action === "subagent_read")
    return { icon: "→", title: sessionID ? `Read ${child}` : "Read subagent activity", lines: ["Nothing is changed."] }
  if (!sessionID) return
  // The `subagent` tool always names an agent, and keeps its own wording. A send and a fork name none.
  if (request.action === "subagent" && !input.text("agent") && prompt)
    return { icon: "#", title: `Give more work to ${child}, or to a copy of it`, lines: message }

  if (request.action === "subagent_remove")
    return {
      icon: "✗",
      title: `Delete ${child}`,
      lines: [
        ...losses(metadata, "deletes"),
        "Its transcript is deleted for good. Files that it changed stay.",
        ...(metadata.texts("worktrees").length > 0 ? [UNAPPLIED] : []),
      ],
    }
  if (request.action === "subagent_changes") {
    const undo = metadata.text("action") === "undo"
    const shell = metadata.texts("shell")
    const own = metadata.texts("paths").filter((path) => !shell.includes(path))
    return {
      icon: "±",
      title: `${undo ? "Undo" : "Apply"} the changes of ${child}`,
      lines: [
        own.length > 0 && `Files: ${listed(own.map(plain))}`,
        shell.length > 0 && `Changed while its commands ran, perhaps by someone else: ${shell.map(plain).join(", ")}`,
        undo && "It is stopped first. An apply takes the undo back.",
      ].filter((line) => line !== false),
    }
  }
  if (request.action !== "subagent_cancel") return
  const several = metadata.texts("titles")
  if (several.length > 1)
    return {
      icon: "■",
      title: `Stop ${several.length} subagents`,
      lines: [
        several.map((title) => quote(title)).join(", "),
        ...losses(metadata, "stops", several.length),
        "What they wrote stays readable, and they can be continued.",
      ],
    }
  if (metadata.text("inboxID"))
    return {
      icon: "■",
      title: `Withdraw a queued message from ${child}`,
      lines: [`Message: ${quote(metadata.text("excerpt") ?? "", 200)}`, "Nothing is stopped."],
    }
  if (metadata.flag("interrupt"))
    return {
      icon: "■",
      title: `Interrupt ${child}`,
      lines: [
        "Its current step stops. It keeps what it wrote, and goes on with a new message.",
        ...losses(metadata, "stops"),
        ...message,
      ],
    }
  return {
    icon: "■",
    title: `Stop ${child}`,
    lines: [...losses(metadata, "stops"), "What it wrote stays readable, and it can be continued."],
  }
}

/** What any ask would allow, in the wording above if it has one. */
export function wordsOf(request: Request, quote = inCells): string[] {
  const ours = presentAsk(request, quote)
  return ours ? [ours.title, ...ours.lines] : askLines(request)
}

function losses(metadata: ReturnType<typeof fields>, verb: "stops" | "deletes", named = 1) {
  const some = (key: string, words: (amount: number) => string) =>
    metadata.number(key) > 0 ? [words(metadata.number(key))] : []
  const along = [
    ...some("descendants", (amount) => `${verb} ${count(amount, "subagent")} below ${named === 1 ? "it" : "them"}`),
    ...some("shells", (amount) => `ends ${count(amount, "shell command")}`),
    ...some("queued", (amount) => `drops ${count(amount, "queued message")}`),
  ]
  const total = metadata.number("descendants") + named
  const working = some("running", (amount) =>
    total === 1 ? "It has not finished." : `${amount} of these ${total} ${amount === 1 ? "has" : "have"} not finished.`,
  )
  return [[...(along.length > 0 ? [`This also ${list.format(along)}.`] : []), ...working].join(" ")].filter(Boolean)
}
