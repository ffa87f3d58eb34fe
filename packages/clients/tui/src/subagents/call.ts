import { clip, quote } from "#view/clip"
import { fields } from "#view/fields"
import { count, dotted, duration } from "#view/text"

export interface Call {
  readonly tool: string
  readonly input: unknown
  readonly metadata?: unknown
}

export interface Sessions {
  get(sessionID: string): { readonly title?: string } | undefined
}

/** The transcript's line for a call of a supervision tool. Undefined for any other tool. */
export function summarizeCall(call: Call, sessions: Sessions) {
  const input = fields(call.input)
  const name = (id: string) => {
    // A removed session has no title to look up, so the result carries it.
    const title = sessions.get(id)?.title ?? fields(call.metadata).text("description")
    return title ? quote(title, 40) : clip(id, 40)
  }
  const ids = [...new Set([...input.texts("sessionID"), ...input.texts("sessionIDs")])]
  const child = ids[0] && name(ids[0])
  const [prompt] = input.texts("prompt").map((text) => clip(text, 40))
  const line = (action: string, ...notes: (string | false | undefined)[]) =>
    dotted(action, input.flag("full") && "in full", input.text("cursor") && "next page", ...notes)
  const target = child ? `subagent ${child}` : "a subagent"

  switch (call.tool) {
    case "session_status":
      return line(child ? `Check ${target}` : "Check subagents")
    case "session_messages":
      return line(`Read the messages of ${target}`)
    case "session_context":
      return line(`Read the context of ${target}`)
    case "session_timeline":
      return line(`Read the timeline of ${child ?? "this session"}`)
    case "subagent_send": {
      const delivery = input.text("delivery")
      const verb = delivery === "interrupt" ? "Interrupt" : delivery === "queue" ? "Queue for" : "Send to"
      return line(`${verb} ${target}`, prompt)
    }
    case "subagent_fork":
      return line(
        `Fork ${target}`,
        input.flag("replace") && "replacing it",
        input.flag("background") && "background",
        input.text("check") && `check: ${clip(input.text("check") ?? "", 40)}`,
        input.number("timeout") > 0 && `within ${duration(input.number("timeout"))}`,
        prompt,
      )
    case "ask_parent":
      return dotted("Ask its parent", clip(input.text("question") ?? "", 200))
    case "subagent_wait": {
      if (ids.length === 1) return `Wait for ${target}`
      const many = ids.length === 0 ? "its subagents" : count(ids.length, "subagent")
      return `Wait for ${input.text("until") === "any" ? "the first of" : "all"} ${many}`
    }
    case "subagent_cancel":
      if (ids.length > 1) return `Stop ${ids.length} subagents`
      return input.text("inboxID") ? `Withdraw a queued message from ${target}` : `Stop ${target}`
    case "subagent_changes": {
      const action = input.text("action")
      return line(`${action === "undo" ? "Undo" : action === "apply" ? "Apply" : "Read"} the changes of ${target}`)
    }
    case "subagent_remove":
      return `Delete ${target}`
  }
}
