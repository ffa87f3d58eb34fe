import type { Bus } from "../../bus.js"

export function publisher(
  bus: Pick<Bus.Interface, "publish">,
  input: { sessionID: string; assistantMessageID: string },
) {
  const open = new Map<string, string>()
  return (event: { id: string; text: string }) => {
    if (!open.has(event.id)) throw new Error(`Tool input delta after end of ${event.id}`)
    open.set(event.id, open.get(event.id) + event.text)
    return [bus, input]
  }
}
