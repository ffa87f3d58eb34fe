// A child's text must stay text. It is spelt out where its reader may need every character, and stripped where a person
// only has to recognize it.
import stripAnsi from "strip-ansi"

/** These characters can break a line, drive a terminal or reverse the text after them. */
const ACTIVE = /[\p{Control}\p{Bidi_Control}\u2028\u2029]/gu

/** One line, with each active character spelt out as JSON would. */
export const inert = (text: string): string =>
  text.replace(ACTIVE, (found) =>
    found < " " ? JSON.stringify(found).slice(1, -1) : `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  )

/** The same for a text that keeps its line ends and tabs. */
export const inertLines = (text: string): string => text.replace(/[^\t\n\r]+|\r(?!\n)/g, inert)

/** One line, without active characters or a terminal's escape sequences. */
export const plain = (text: string): string => stripAnsi(text).replace(ACTIVE, " ").replace(/\s+/g, " ").trim()

/** The same for a text of many lines, which keep their indentation. */
export const plainLines = (text: string): string[] =>
  text.split(/\r\n|[\n\r\u2028\u2029]/).map((line) => stripAnsi(line).replaceAll("\t", "  ").replace(ACTIVE, ""))
