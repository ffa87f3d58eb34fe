import ts from "typescript"
import type { Anchor } from "./anchor"
import { insertion, parse, replacement, splice, type Splice } from "./syntax"

/** Gives a file's new text, or throws an error that says why it cannot. The result need not be formatted. */
export type Change = (text: string, path: string) => string

const at =
  (anchor: Anchor, splices: (node: ts.Node) => Splice[]): Change =>
  (text, path) =>
    splice(text, splices(anchor.locate(parse(path, text))))

/** Adds to the end of an array, an object, a union, a type literal, a function's body or a file. */
export const append = (anchor: Anchor, code: string) =>
  at(anchor, (node) => {
    const last = items(node).at(-1)
    return last ? behind(last, code) : [insertion(node.end - 1, code)]
  })

/** Adds statements to the start of a function's body. */
export const prepend = (anchor: Anchor, code: string) =>
  at(anchor, (node) => [insertion(items(node).pos, `\n${code};`)])

/** Adds behind a statement, a `case`, an array's element or a property's value. */
export const after = (anchor: Anchor, code: string) =>
  at(anchor, (node) => behind(ts.isPropertyAssignment(node.parent) ? node.parent : node, code))

/** Replaces an expression. `code` is given the checkout's own text of it. */
export const replace = (anchor: Anchor, code: (original: string) => string) =>
  at(anchor, (node) => {
    const key = ts.isShorthandPropertyAssignment(node) ? `${node.name.text}: ` : ""
    return [replacement(node, key + code(node.getText()))]
  })

/** Deletes a statement, with the comments above it. */
export const remove = (anchor: Anchor) => at(anchor, (node) => [{ start: node.pos, end: node.end, text: "" }])

/** Several changes as one, for when the file is not valid between them. */
export const together =
  (...changes: Change[]): Change =>
  (text, path) =>
    changes.reduce((result, change) => change(result, path), text)

/** Adds to a Markdown page, behind a section and all its subsections. The heading is given with its `#`s. */
export const afterSection =
  (heading: string, markdown: string): Change =>
  (text) => {
    const all = headings(text)
    const matches = all.filter((each) => each.line === heading)
    if (matches.length !== 1) throw new Error(`${matches.length} headings "${heading}", expected 1`)
    const next = all.find((each) => each.start > matches[0].start && each.level <= matches[0].level)
    const head = `${text.slice(0, next?.start).trimEnd()}\n\n${markdown.trim()}\n`
    return next ? `${head}\n${text.slice(next.start)}` : head
  }

function items(node: ts.Node): ts.NodeArray<ts.Node> {
  if (ts.isArrayLiteralExpression(node)) return node.elements
  if (ts.isObjectLiteralExpression(node)) return node.properties
  if (ts.isUnionTypeNode(node)) return node.types
  if (ts.isTypeLiteralNode(node)) return node.members
  if (ts.isSourceFile(node)) return node.statements
  if ((ts.isFunctionDeclaration(node) || ts.isFunctionExpression(node)) && node.body) return node.body.statements
  throw new Error(`the anchor matches a ${ts.SyntaxKind[node.kind]}, to which nothing can be added`)
}

function behind(node: ts.Node, code: string): Splice[] {
  if (ts.isUnionTypeNode(node.parent)) return [insertion(node.end, ` | ${code}`)]
  const { text } = node.getSourceFile()
  const listed = ts.isArrayLiteralExpression(node.parent) || ts.isObjectLiteralExpression(node.parent)
  const comma = listed && text[node.end] === ","
  const end = node.end + Number(comma)
  // A comment at the end of the line stays with its own code.
  const lineEnd = ts.getTrailingCommentRanges(text, end)?.at(-1)?.end ?? end
  if (listed) return [insertion(end, comma ? "" : ","), insertion(lineEnd, `\n${code.trim()},`)]
  return [insertion(lineEnd, (ts.isSourceFile(node.parent) ? "\n\n" : "\n") + code.trim())]
}

function headings(markdown: string) {
  const fences = [...markdown.matchAll(/^ *(`{3,}).*$[^]*?^ *\1\s*$/gm)]
  return [...markdown.matchAll(/^(#+) .*/gm)]
    .filter(({ index }) => !fences.some((fence) => fence.index < index && index < fence.index + fence[0].length))
    .map((match) => ({ line: match[0].trimEnd(), level: match[1].length, start: match.index }))
}
