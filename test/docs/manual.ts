import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { marked } from "marked"
import { project } from "#build/binary"

export const read = (file) => readFileSync(join(project, file), "utf8")

/** Every page of the manual, by its path in the project. */
export const pages = [
  "README.md",
  "CHANGELOG.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(project, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name.replaceAll("\\", "/")}`),
]

/** A page's tokens of these types, at any depth. */
export function tokens(page, ...types) {
  const found = []
  marked.walkTokens(marked.lexer(read(page)), (token) => void (types.includes(token.type) && found.push(token)))
  return found
}

/** The contents of a page's code blocks in one language. */
export const blocks = (page, lang) =>
  tokens(page, "code")
    .filter((token) => token.lang === lang)
    .map((token) => token.text)

/** Splits a worked example into what is typed after each `prompt`, and the output below that. */
export const exchanges = (page, lang, prompt) =>
  blocks(page, lang)
    .flatMap((block) => `\n${block}`.split(`\n${prompt} `).slice(1))
    .map((text) => ({ input: text.split("\n")[0], output: text.split("\n").slice(1).join("\n") }))

/** Leaves out what differs from run to run: IDs, random tags, durations and the widths of columns. */
export const steady = (text) =>
  text
    .replace(/\b(ses|msg)_\w+/g, "$1_")
    .replace(/<(\/?)data-\w+>/g, "<$1data>")
    .replace(/\b[\d.]+(ms|s|m|h)( \d+[sm])?\b/g, "1s")
    .replace(/\s+/g, " ")
    .trim()

/** The pattern of the `steady` output that a page shows. In it, `…` stands for any text. */
export function shown(text) {
  const pieces = steady(text).split(/ ?… ?/)
  return new RegExp(`^${pieces.map((piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join(".*")}$`)
}
