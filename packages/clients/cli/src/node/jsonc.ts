// Adds and removes one item of JSON with comments, and leaves every other character as it is. jsonc-parser's own
// `modify` reformats the lines that it touches, and deletes the comments beside what it removes.
import { applyEdits, createScanner, type Node } from "jsonc-parser"

const end = (node: Node) => node.offset + node.length

/** The offset of the comma that follows an item, if one does. */
function commaAfter(text: string, item: Node) {
  const scanner = createScanner(text, true)
  scanner.setPosition(end(item))
  scanner.scan()
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined
}

/** The white space that ends at an offset. */
const spaceBefore = (text: string, offset: number) => text.slice(text.slice(0, offset).trimEnd().length, offset)

/** The line break and the indentation at the end of some white space. */
const lineStart = (space: string) => /(\r\n?|\n)[ \t]*$/.exec(space)?.[0]

/** Puts `content` last in an array or an object, laid out like the item before it. */
export function append(text: string, container: Node, content: string) {
  const last = container.children?.at(-1)
  const closing = spaceBefore(text, end(container) - 1)
  const closingLine = lineStart(closing)
  const ownLine = closingLine && ((last && lineStart(spaceBefore(text, last.offset))) ?? `${closingLine}  `)
  const trailingComma = last && commaAfter(text, last) !== undefined
  const added = `${ownLine ?? (last ? " " : "")}${content}${trailingComma ? "," : ""}`
  const at = end(container) - 1 - closing.length
  if (!last || trailingComma) return text.slice(0, at) + added + text.slice(at)
  return `${text.slice(0, end(last))},${text.slice(end(last), at)}${added}${text.slice(at)}`
}

/** Takes an item out of its array, or a property out of its object, with one comma. */
export function remove(text: string, item: Node) {
  const siblings = item.parent?.children ?? []
  const previous = siblings[siblings.indexOf(item) - 1]
  const following = commaAfter(text, item)
  const comma = following ?? (previous && commaAfter(text, previous))
  const rest = text.slice(following === end(item) ? following + 1 : end(item))
  const space = spaceBefore(text, item.offset)
  // A line break stays if something else is on this line, which could otherwise land in the comment of the line before.
  const start = lineStart(space) && !/^[ \t]*[\r\n]/.test(rest) ? item.offset : item.offset - space.length
  return applyEdits(text, [
    { offset: start, length: end(item) - start, content: "" },
    ...(comma === undefined ? [] : [{ offset: comma, length: 1, content: "" }]),
  ])
}

export const replace = (text: string, node: Node, content: string) =>
  applyEdits(text, [{ offset: node.offset, length: node.length, content }])

/** Of two properties with one name, the last counts. */
export const property = (object: Node | undefined, name: string) =>
  object?.type === "object"
    ? object.children?.findLast((each) => each.children?.[0]?.value === name)?.children?.[1]
    : undefined
