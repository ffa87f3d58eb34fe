import { readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import ts from "typescript"

/** The name of a constant, of a property, or of an entry such as `["name", value]`. */
function nameOf(node: ts.Node) {
  if (ts.isVariableStatement(node)) return node.declarationList.declarations[0]?.name.getText()
  if (ts.isPropertyAssignment(node) || ts.isShorthandPropertyAssignment(node)) return node.name.getText()
  const first = ts.isArrayLiteralExpression(node) ? node.elements[0] : undefined
  return first && ts.isStringLiteral(first) ? first.text : undefined
}

/** Reads the doc comments of a module, by paths such as `Rpc.methods.fork`. A path without one gives "". */
export function commentsOf(url: URL) {
  const source = readFileSync(url, "utf8")
  const comments = new Map<string, string>()
  const visit = (node: ts.Node, outer: readonly string[]) => {
    const name = nameOf(node)
    const path = name ? [...outer, name] : outer
    const last = name ? ts.getLeadingCommentRanges(source, node.pos)?.at(-1) : undefined
    const text = last && /^\/\*\*(.*)\*\/$/s.exec(source.slice(last.pos, last.end))?.[1]
    if (text) comments.set(path.join("."), text.replace(/\s*\n\s*\*?\s*/g, " ").trim())
    node.forEachChild((child) => visit(child, path))
  }
  visit(ts.createSourceFile(fileURLToPath(url), source, ts.ScriptTarget.Latest, true), [])
  return (path: string) => comments.get(path) ?? ""
}
