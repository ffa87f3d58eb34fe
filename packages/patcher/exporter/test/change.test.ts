import { format } from "prettier"
import { expect, test } from "vitest"
import { settleNames } from "#exporter/names"
import { after, afterSection, append, declaration, file, prepend, replace, together } from "#exporter/source"

const pretty = (text) => format(text, { parser: "typescript", semi: false })
const list = file.find("object").get("list")
const object = file.find("object").having("a")
const inner = declaration("f").declaration("g")

test.each([
  ["an empty array", append(list, "x"), "f({ list: [] })", "f({ list: [x] })"],
  ["an array with a trailing comma", append(list, "x"), "f({ list: [a,] })", "f({ list: [a, x] })"],
  [
    "an array that ends in a comment",
    append(list, "x"),
    "f({ list: [a // Of a.\n] })",
    "f({ list: [a, // Of a.\nx] })",
  ],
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

const settle = (before, after) => settleNames("a.ts", before, after, (name) => `import { ${name} } from "m"`)

test("imports follow an edit: a new name is added, and a type becomes a value", () => {
  const imports = 'import { Kept } from "m"\nimport type { T } from "m"\nimport { Idle } from "n"\n'
  expect(settle(`${imports}let a: T = Kept\n`, `${imports}let a = New(Kept, T)\n`)).toBe(
    'import { Kept, New, T } from "m"\nimport { Idle } from "n"\nlet a = New(Kept, T)\n',
  )
})

test("an edit that does not parse is refused", () => {
  expect(() => settle("f()", "f(")).toThrow("the result does not parse")
})
