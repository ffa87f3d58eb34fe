import { createHash, randomUUID } from "node:crypto"

export const newID = (prefix: string) => `${prefix}_${randomUUID().replaceAll("-", "").slice(0, 24)}`

/** Stands in for a provider's signature: it fits one issuer and one content, and a client would not make it up. */
export const sign = (issuer: string, content: string) =>
  createHash("sha256").update(`${issuer}\0${content}`).digest("base64")

export const data = (value: object) => `data: ${JSON.stringify(value)}\n\n`

export const named = <Event extends { type: string }>(event: Event) => `event: ${event.type}\n${data(event)}`

export const unknownKeys = (value: object, known: readonly string[]) =>
  Object.keys(value).filter((key) => !known.includes(key))

/** The JSON input of a call, as far as the model has written it. */
export class CallInput {
  text = ""
  /** The length of `text` up to the end of its last complete argument. */
  settled = 0
  complete = false
  private depth = 0
  private quoted = false
  private escaped = false
  private inValue = false

  add(piece: string) {
    for (let index = 0; index < piece.length; index++) this.scan(piece.charAt(index), this.text.length + index)
    this.text += piece
  }

  private scan(char: string, at: number) {
    if (this.escaped) return void (this.escaped = false)
    if (this.quoted) {
      this.escaped = char === "\\"
      this.quoted = char !== '"'
      if (!this.quoted && this.depth === 1 && this.inValue) this.settled = at + 1
      return
    }
    if (char === '"') this.quoted = true
    if (char === "{" || char === "[") this.depth++
    if ((char === "}" || char === "]") && --this.depth <= 1) {
      this.settled = at + 1
      this.complete = this.depth === 0
    }
    if (this.depth !== 1) return
    if (char === ":" || char === ",") this.inValue = char === ":"
    if (char === ",") this.settled = at
  }
}
