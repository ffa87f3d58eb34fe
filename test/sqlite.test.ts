// On macOS, Bun uses the system's SQLite, which can be years older than the one that it brings along elsewhere.
import { spawnSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"
import { join, relative } from "node:path"
import ts from "typescript"
import { expect, test } from "vitest"
import { project } from "#build/binary"
import { condaProgram } from "#lab/conda"
import { sharedLab } from "#lab/vitest"

const sqlite = condaProgram("sqlite3")
const lab = await sharedLab()
await lab.root()
await lab.server.stop()

const below = (node) => [node, ...node.getChildren().flatMap(below)]
const isSql = (node) => /(^|\.)(sql|\$client)$/.test(node.getText())
const isTemplate = (node) => ts.isTaggedTemplateExpression(node) && isSql(node.tag)
const isHelper = (node, ...names) =>
  ts.isCallExpression(node) &&
  ts.isPropertyAccessExpression(node.expression) &&
  isSql(node.expression.expression) &&
  names.includes(node.expression.name.text)
const isRaw = (node) =>
  ts.isCallExpression(node) && /\bdb\.(all|get|query|prepare|run|exec)$/.test(node.expression.getText())
const isQuery = (node) =>
  isTemplate(node) || isHelper(node, "unsafe", "literal") || (isRaw(node) && !isTemplate(node.arguments[0]))

/** The SQL of a source file. A value is a `?`, and a piece of SQL stands in each place that uses it. */
function queriesOf(path, source) {
  const file = ts.createSourceFile(path, source, ts.ScriptTarget.Latest, true)
  const nodes = below(file)
  const used = new Set()

  const piece = (node) => {
    const name = (ts.isCallExpression(node) ? node.expression : node).getText()
    const value = nodes.find((each) => ts.isVariableDeclaration(each) && each.name.getText() === name)?.initializer
    const named = value && (ts.isArrowFunction(value) ? value.body : value)
    const query = below(node).find(isQuery) ?? (named && isQuery(named) ? named : undefined)
    if (query) used.add(query)
    return query ? text(query) : isHelper(node, "in") && node.arguments.length === 1 ? "(?)" : "?"
  }
  function text(query) {
    const template = query.template ?? query.arguments[0]
    if (!ts.isTemplateExpression(template)) return ts.isStringLiteralLike(template) ? template.text : template.getText()
    return (
      template.head.text + template.templateSpans.map((span) => piece(span.expression) + span.literal.text).join("")
    )
  }

  return nodes
    .filter(isQuery)
    .map((query) => ({ query, sql: text(query).trim() }))
    .filter(({ query, sql }) => sql !== "" && (!used.has(query) || ts.isConditionalExpression(query.parent)))
    .map(({ query, sql }) => ({ at: `${path}:${file.getLineAndCharacterOfPosition(query.getStart()).line + 1}`, sql }))
}

/** Why the old SQLite cannot compile this against the real store, as a statement or as a clause on the sessions `s`. */
function refusal({ at, sql }) {
  const statements = /^(select|insert|update|delete|with|replace|pragma)\b/i.test(sql)
    ? [sql]
    : ["where", "where 1", ""].map((lead) => `select 1 from session_v2 s ${lead} ${sql}`)
  const results = statements.map((each) =>
    spawnSync(sqlite, [lab.sandbox.database, `explain ${each}`], { encoding: "utf8" }),
  )
  return results.some(({ status }) => status === 0) ? [] : [`${at}: ${results[0].stderr.trim()}`]
}

test("SQLite 3.37 compiles all the SQL that runs inside opencode", () => {
  const queries = readdirSync(join(project, "patches"), { recursive: true })
    .filter((name) => /\bsrc\b.*\.tsx?$/.test(name))
    .map((name) => join(project, "patches", name))
    .map((path) => [relative(project, path), readFileSync(path, "utf8")])
    .filter(([, source]) => /sql|\bdb\./.test(source))
    .flatMap(([path, source]) => queriesOf(path, source))
  expect(queries.length).toBeGreaterThan(5)
  expect(queries.flatMap(refusal)).toEqual([])
})

test.each([
  ["sql`select value ->> ${path} from kv`", 'near ">>"'],
  ["sql<Row>`select unixepoch()`", "no such function: unixepoch"],
  ["sql`select 1 from kv where json_valid(value, 1)`", "wrong number of arguments"],
  ["sql`select 1 from kv right join session_v2`", "RIGHT and FULL OUTER JOINs"],
  ["select(sql`octet_length(s.title) > 1`)", "no such function: octet_length"],
  ["sql`select 1 from session_v2 s where ${all ? sql`1` : sql`concat(s.id)`}`", "no such function: concat"],
  ['sql.unsafe("select jsonb(value) from kv")', "no such function: jsonb"],
  ['db.all("SELECT timediff(id, id) FROM migration")', "no such function: timediff"],
])("that check refuses %s", (source, error) => {
  expect(queriesOf("new.ts", source).flatMap(refusal)).toEqual([expect.stringContaining(error)])
})
