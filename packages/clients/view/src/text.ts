import stripAnsi from "strip-ansi"

/** Titles, errors and prompts come from a model. None may move the cursor, break the line or turn the text round. */
export const plain = (text: string) =>
  stripAnsi(text)
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ")
    .trim()

/** The same for a text of many lines, which keep their indentation. */
export const lines = (text: string) =>
  text.split(/\r\n|[\n\r\u2028\u2029]/).map((line) =>
    stripAnsi(line)
      .replaceAll("\t", "  ")
      .replace(/[\p{Cc}\p{Bidi_Control}]/gu, ""),
  )

export const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? "" : "s"}`

export function duration(ms: number) {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const minutes = Math.floor(seconds / 60)
  const hours = Math.floor(minutes / 60)
  if (minutes === 0) return `${seconds}s`
  if (hours === 0) return `${minutes}m ${seconds % 60}s`
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`
}

/** As `duration`, but in milliseconds below a second, which most tool calls are. */
export const span = (ms: number) => (ms < 1000 ? `${Math.round(ms)}ms` : duration(ms))

/** Gives false for a cost of zero, so that a model with no price does not look free. */
export const dollars = (cost: number) => cost > 0 && (cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`)

export const dotted = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" · ")
