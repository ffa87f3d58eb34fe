import ts from "typescript"
import { mapSpecifiers } from "./imports"
import { descendants, parse, replacement, splice } from "./syntax"

/** Makes a vitest file one for `bun test`, which has nearly the same API. */
export function forBun(path: string, text: string) {
  const adapted = splice(text, descendants(parse(path, text)).flatMap(eachForFor))
  // Upstream type-checks its tests, and ours have no annotations.
  return `// @ts-nocheck\n${mapSpecifiers(path, adapted, (name) => (name === "vitest" ? "bun:test" : name))}`
}

// Bun has no `test.for`. Its `test.each` differs only in that it spreads a case that is an array.
function eachForFor(node: ts.Node) {
  if (!ts.isCallExpression(node) || !ts.isCallExpression(node.expression)) return []
  const table = node.expression.expression
  if (table.getText() !== "test.for") return []
  const parameter = node.arguments.find(ts.isArrowFunction)?.parameters[0]?.name
  const spread = parameter && ts.isArrayBindingPattern(parameter) ? [parameter] : []
  return [replacement(table, "test.each"), ...spread.map((each) => replacement(each, each.getText().slice(1, -1)))]
}
