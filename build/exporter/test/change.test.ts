import { format } from "prettier"
import { expect, test } from "vitest"
import { dependency } from "#exporter/change"
import { settleNames } from "#exporter/names"
import { after, afterSection, append, declaration, file, prepend, remove, replace, together } from "#exporter/source"

const pretty = (text) => format(text, { parser: "typescript", semi: false })
const list = declaration("list").find("array")
const object = file.find("object").having("a")
const inner = declaration("f").declaration("g")

test.each([
  ["an empty array", append(list, "x"), "const list = []", "const list = [x]"],
  ["an array with a trailing comma", append(list, "x"), "const list = [a,]", "const list = [a, x]"],
  [
    "an array that ends in a comment",
    append(list, "x"),
    "const list = [a // Of a.\n]",
    "const list = [a, // Of a.\nx]",
  ],
  ["the middle of an array", after(list.element("a.b"), "x"), "const list = [a.b, c]", "const list = [a.b, x, c]"],
  ["the middle of an object", after(object.get("a"), "x: 2"), "f({ a: 1, b })", "f({ a: 1, x: 2, b })"],
  ["a union", append(file.find("union"), "3"), "type T = 1 | 2", "type T = 1 | 2 | 3"],
  ["a function's start", prepend(declaration("f"), "x()"), "function f() { a() }", "function f() { x(); a() }"],
  [
    "a nested function's parameter and generator",
    together(
      replace(inner.parameter("a"), () => "b"),
      prepend(inner.find("generator"), "const a = b"),
    ),
    "function f(a) { function g(a: T) { return h(function* () { a() }) } }",
    "function f(a) { function g(b: T) { return h(function* () { const a = b; a() }) } }",
  ],
  ["a shorthand property", replace(object.get("a"), (a) => `x(${a})`), "f({ a })", "f({ a: x(a) })"],
  ["a statement and its comment", remove(declaration("b")), "let a\n// Of b.\nlet b\nlet c", "let a\nlet c"],
])("an edit fits %s", async (_, change, before, expected) => {
  expect(await pretty(change(before, "a.ts"))).toBe(await pretty(expected))
})

test("an anchor with several matches, or on what cannot be added to, fails and says where", () => {
  expect(() => append(object, "x")("f({ a }, { a }, { b })", "a.ts")).toThrow(
    '2 matches, expected 1. After each step: find("object"): 3, having("a"): 2',
  )
  expect(() => append(object.get("a"), "x")("f({ a: g() })", "a.ts")).toThrow("CallExpression")
})

test("a heading inside a code block is no heading", () => {
  const page = "## A\n\n```sh\n## A\n# comment\n```\n\n## B\n"
  expect(afterSection("## A", "## New")(page)).toBe(page.replace("## B", "## New\n\n## B"))
})

test("a dependency is added once, in order", () => {
  const once = dependency("devDependencies", "b", "1")('{ "devDependencies": { "@z/z": "1", "a": "1", "c": "1" } }')
  expect(Object.keys(JSON.parse(once).devDependencies)).toEqual(["@z/z", "a", "b", "c"])
  expect(dependency("devDependencies", "b", "2")(once)).toBe(once)
})

const settle = (before, after) => settleNames("a.ts", before, after, (name) => `import { ${name} } from "m"`)

test("imports follow an edit: a new name is added, a type becomes a value, and what it left unused goes", () => {
  const imports = 'import { Old, Kept } from "m"\nimport type { T } from "m"\nimport { Idle } from "n"\n'
  expect(settle(`${imports}let a: T = Old(Kept)\n`, `${imports}let a = New(Kept.Old, T)\n`)).toBe(
    'import { Kept, New, T } from "m"\nimport { Idle } from "n"\nlet a = New(Kept.Old, T)\n',
  )
})

test("an edit that does not parse is refused", () => {
  expect(() => settle("f()", "f(")).toThrow("the result does not parse")
})
