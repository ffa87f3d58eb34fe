import type { SchemaAST } from "effect"
import { Subagent } from "#api/subagent"
import { commentsOf } from "./comments"
import { code, table } from "./markdown"

const comment = commentsOf(new URL("../../../api/src/subagent.ts", import.meta.url))

const RECORDS = { Status: Subagent.Status, Ending: Subagent.Ending, Tree: Subagent.Tree }

const fieldsOf = (ast: SchemaAST.AST) =>
  (ast._tag === "Objects" ? ast.propertySignatures : []).map(({ name, type }) => ({
    name: String(name),
    label: `${String(name)}${type.context?.isOptional ? "?" : ""}`,
    type,
  }))

const labels = (ast: SchemaAST.AST) =>
  fieldsOf(ast)
    .map(({ label }) => label)
    .join(", ")

/** What a field's name does not tell: the fields inside it, or the values that it can have. */
function shape(ast: SchemaAST.AST): string {
  if (ast._tag === "Objects") return `{ ${labels(ast)} }`
  if (ast._tag === "Literal") return String(ast.literal)
  if (ast._tag === "Union") return ast.types.map(shape).filter(Boolean).join(" | ")
  const item = ast._tag === "Arrays" && ast.rest[0] && shape(ast.rest[0])
  return item ? `[${item}]` : ""
}

/** The fields of a record. Those that need no words share the first row. */
export function fieldTable(record: keyof typeof RECORDS) {
  const fields = fieldsOf(RECORDS[record].ast).map(({ name, label, type }) => ({
    label: code(label),
    text: [shape(type) && code(shape(type)), comment(`${record}.${name}`)].filter(Boolean).join(". "),
  }))
  const plain = fields.filter(({ text }) => !text).map(({ label }) => label)
  const rows = fields.filter(({ text }) => text).map(({ label, text }) => [label, text])
  return table(["Field", "Holds"], plain.length > 0 ? [[plain.join(", "), "As named."], ...rows] : rows)
}

export const methodTable = () =>
  table(
    ["Method", "What it does"],
    Object.entries(Subagent.Rpc.methods).map(([name, { input }]) => [
      code(`${name}(${labels(input.ast)})`),
      comment(`Rpc.methods.${name}`),
    ]),
  )

export const errorTypes = () => Object.keys(Subagent.Rpc.methods.send.errors).map(code).join(", ")

export const eventTable = () =>
  table(
    ["Event", "Sent when"],
    Object.keys(Subagent.Rpc.events).map((name) => [code(`rpc.subagent.${name}`), comment(`Rpc.events.${name}`)]),
  )
