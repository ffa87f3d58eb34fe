import { modelOn } from "#lab/protocols"
import { hung } from "../sessions"

/** A background child on a protocol, whose first step is open as `hanging`. */
export const hungOn = (parent, protocol, input = {}) => hung(parent, { model: modelOn(protocol), ...input })

export const fork = (root, source) =>
  root.launch("subagent_fork", { sessionID: source.id, prompt: "Go on.", background: true })

export const transcript = async (root, child) => (await root.call("session_messages", { sessionID: child.id })).text

/** Waits until opencode has read a child's stream as far as `text`. No event confirms tool input. */
export const readable = (lab, root, child, text) =>
  lab.poll(`"${text}" to be readable`, async () => (await transcript(root, child)).includes(text))
