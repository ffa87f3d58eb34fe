import { stripVTControlCharacters } from "node:util"

/** Titles, errors and prompts come from a model. None may move the cursor, break the line or turn the text round. */
export const plain = (text: string) =>
  stripVTControlCharacters(text)
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ")
    .trim()

/** The same for a text of many lines, which keep their indentation. */
export const lines = (text: string) =>
  text.split(/\r\n|[\n\r\u2028\u2029]/).map((line) =>
    stripVTControlCharacters(line)
      .replaceAll("\t", "  ")
      .replace(/[\p{Cc}\p{Bidi_Control}]/gu, ""),
  )

const graphemes = new Intl.Segmenter()

/** One line of at most `width` terminal cells. */
export function clip(text: string, width: number) {
  const line = plain(text)
  if (Bun.stringWidth(line) <= width) return line
  const kept = { text: "", width: 0 }
  for (const { segment } of graphemes.segment(line)) {
    kept.width += Bun.stringWidth(segment)
    if (kept.width >= width) break
    kept.text += segment
  }
  return `${kept.text.trimEnd()}…`
}

/** A session's title. A fork keeps its suffix, which is all that tells it from the original. */
export function clipTitle(title: string, width: number) {
  const [suffix = ""] = / \(fork #\d+\)$/.exec(title) ?? []
  if (suffix.length + 4 > width) return clip(title, width)
  return clip(title.slice(0, title.length - suffix.length), width - suffix.length) + suffix
}

export const quote = (text: string, width = 60) => `"${clipTitle(text, width)}"`

export const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? "" : "s"}`

export function duration(ms: number) {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const minutes = Math.floor(seconds / 60)
  const hours = Math.floor(minutes / 60)
  if (minutes === 0) return `${seconds}s`
  if (hours === 0) return `${minutes}m ${seconds % 60}s`
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`
}

/** Nothing for what cost nothing, as every step on a model with no price does. */
export const dollars = (cost: number) => cost > 0 && (cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`)

export const dotted = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" · ")

/** Reads a tool's input or an ask's metadata, which nothing has validated. */
export function fields(value: unknown) {
  const get = (key: string): unknown => (typeof value === "object" && value ? Reflect.get(value, key) : undefined)
  return {
    text: (key: string) => [get(key)].find((each): each is string => typeof each === "string" && each.trim() !== ""),
    texts: (key: string) => [get(key)].flat().filter((each): each is string => typeof each === "string" && each !== ""),
    number: (key: string) => Number(get(key)) || 0,
    flag: (key: string) => String(get(key)) === "true",
  }
}
