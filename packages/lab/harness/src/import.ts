import { randomBytes } from "node:crypto"
import type { Session } from "./session"

const id = (prefix: string) => `${prefix}_${randomBytes(13).toString("hex")}`

/** Stores a finished child through opencode's import route. Its texts are a prompt, an answer, a prompt, and so on. */
export async function importChild(parent: Session, texts: readonly string[], fields: object = {}) {
  const now = Date.now()
  const start = now - texts.length
  const model = { id: "m", providerID: "lab" }
  const messages = texts.map((text, index) => {
    const created = start + index
    if (index % 2 === 0) return { id: id("msg"), type: "user", time: { created }, text }
    const answer = { agent: "general", model, content: [{ type: "text", text }], finish: "stop" }
    return { id: id("msg"), type: "assistant", time: { created, completed: created }, ...answer }
  })
  const info = {
    ...(await parent.info()),
    id: id("ses"),
    parentID: parent.id,
    agent: "general",
    title: "A small task",
    outcome: "succeeded",
    time: { created: start, updated: now, busy: start, idle: now },
    ...fields,
  }
  await parent.server.http.post("/experimental/session/import", { info, messages, location: info.location })
  return parent.server.session(info.id)
}
