import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { Edits, formatReport } from "#patcher/apply"
import { Bundle } from "#patcher/bundle"
import { Chunk } from "#patcher/chunk"
import { hostModules } from "#patcher/host-modules"
import { link } from "#patcher/link"
import { addProperty, after, append, before, call, literal, member } from "#patcher/seam"
import { property, site, spread, text, version, wrap } from "#patcher/seam"

const OURS = `
export const log = globalThis.log = []
export const one = (value) => "one(" + value + ")"
export const two = (value) => "two(" + value + ")"
export const shout = (original) => function (...args) { return original.apply(this, args) + "!" }
export const ask = (original) => (...args) => original(...args) + "?"
export const values = (host) => ({ ...host })
export const keep = (_, host) => host
export const note = (host) => log.push(host.what)
export function* step(host) { yield host.what }`

const ours = (name, host) => call("./ours.js", name, host)
const editsOf = (files) =>
  new Edits(
    new Bundle(
      "2.9.9",
      "./",
      Object.entries(files).map(([name, source]) => new Chunk(name, source)),
    ),
  )
const patch = (seams) => ({
  name: "example",
  seams: seams.map(([at, edit], index) => ({ why: `seam ${index}`, at, edit })),
})

/** Runs the patched main.js, and gives what it assigned to `result`. */
function execute(edits, extra = {}) {
  const folder = mkdtempSync(join(tmpdir(), "seam-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const late = new URL("../src/late.ts", import.meta.url)
  const files = {
    "package.json": JSON.stringify({ type: "module", imports: { "#patcher/late": "./late.js" } }),
    "late.js": `export * from "${late}"`,
    "ours.js": OURS,
    "print.js": `globalThis.result = null; await import("./main.js"); console.log(JSON.stringify(result))`,
    ...Object.fromEntries([...edits.bundle.chunks].map(([name, chunk]) => [name, edits.source(chunk)])),
    ...extra,
  }
  Object.entries(files).forEach(([name, source]) => writeFileSync(join(folder, name), source))
  const needsTypeScript = Object.values(files).some((source) => source.includes('from"#patcher/late"'))
  const flags = needsTypeScript ? ["--import", "tsx"] : []
  return JSON.parse(execFileSync(process.execPath, [...flags, join(folder, "print.js")], { encoding: "utf8" }))
}

function run(main, seams, others = {}) {
  const edits = editsOf({ "main.js": main, ...others })
  expect(edits.apply(patch(seams)).failures).toEqual([])
  return execute(edits)
}

const failure = (main, ...seam) => editsOf({ "main.js": main }).apply(patch([seam])).failures[0]?.reason

test("seams wrap one expression in the order of the series, and nested ones from the inside", () => {
  const seams = [
    [literal("a").up("array"), wrap(ours("two"))],
    [literal("a"), wrap(ours("one"))],
    [literal("a"), wrap(ours("two"))],
  ]
  expect(run(`function f(){return["a"]}result=f()`, seams)).toBe("two(two(one(a)))")
})

test("a wrapped function declaration is still hoisted, and keeps its this and its arguments", () => {
  const greet = literal("hello ").up("function")
  const main = `result=f.call({n:"you"},"x");function f(e){return"hello "+this.n+e}`
  expect(run(main, [[greet, wrap(ours("shout"))]])).toBe("hello youx!")
  const seams = [
    [greet, wrap(ours("shout"))],
    [greet, wrap(ours("ask"))],
    [literal("hello "), wrap(ours("one"))],
  ]
  expect(run(`result=f();function f(){return"hello "}`, seams)).toBe("one(hello )!?")
})

test("a shorthand property, a comma expression and an operand of typeof can be wrapped", () => {
  const at = property("b").up("object").get("b")
  expect(
    run(`var b=1;result={b}`, [
      [at, wrap(ours("one"))],
      [at, wrap(ours("two"))],
    ]),
  ).toEqual({ b: "two(one(1))" })
  expect(run(`result=(0,"x")`, [[literal("x").parent(), wrap(ours("one"))]])).toBe("one(x)")
  const replaced = [member("Set"), wrap(ours("keep"))]
  expect(run(`result=typeof globalThis.Set`, [replaced])).toBe("object")
})

test("arrays and objects are extended whether they are empty, full or end in a comma", () => {
  const host = { v: version }
  const seams = ["empty", "full", "comma"].map((key) => [property(key).child("value"), append(ours("values", host))])
  seams.push([property("empty").up("object"), addProperty("added", ours("values"))])
  seams.push([property("empty").up("object"), spread(ours("values", host))])
  const v = { v: "2.9.9" }
  expect(run(`f("2.9.9");function f(){}result={empty:[],full:[[]],comma:[1,]}`, seams)).toEqual({
    empty: [v],
    full: [[], v],
    comma: [1, v],
    added: {},
    ...v,
  })
})

test("calls go before and after a statement in order, also in a branch without braces", () => {
  const main = `function f(e,r="second"){if(e)log.push("stock");else log.push("other")}f("first");f("");result=log`
  const note = (index) => ours("note", { what: site.up("function").parameter(index) })
  const seams = [before(note(0)), before(note(1)), after(note(0)), after(note(1))].map((edit) => [
    literal("stock"),
    edit,
  ])
  expect(run(main, seams)).toEqual(["first", "second", "stock", "first", "second", "other"])
})

test("an inserted call can be yielded to", () => {
  const seam = [text("before start"), before(ours("step", { what: site.up("function").parameter(0) }), "yield*")]
  expect(run("function*f(e){yield`delta before start: ${e}`}result=[...f(7)]", [seam])).toEqual([
    7,
    "delta before start: 7",
  ])
})

test("a host value is found across chunks, and is right where its name is shadowed", () => {
  const others = { "bus.js": `class a{static key="@Bus"}var n={service:a,layer:1};export{a as X,n as Y};` }
  const main = `import{X as q}from"./bus.js";var n="top";function f(n,q){return"site"}var z={user:q};result=f();result=[result.Bus.key,result.node.layer,result.top,result.user.user.key]`
  const Bus = literal("@Bus").up("class")
  const host = {
    Bus,
    node: Bus.uses().parent().parent().having("service", "layer"),
    user: Bus.uses().parent().parent().having("user"),
    top: literal("top"),
  }
  expect(run(main, [[literal("site"), wrap(ours("keep", host))]], others)).toEqual(["@Bus", 1, "top", "@Bus"])
})

test("a value from a chunk that is not imported does not load that chunk, and is read once it is there", () => {
  const main = `var h="site",early;try{h.value}catch(e){early=e.message}await import("./later.js");result=[early,h.value]`
  const seam = [literal("site"), wrap(ours("keep", { value: literal("late") }))]
  expect(run(main, [seam], { "later.js": `var v="late"` })).toEqual([
    expect.stringContaining("value was read before"),
    "late",
  ])
})

test("definition follows imports and aliases, and ends on a cycle", () => {
  const files = {
    "main.js": `import{X as a}from"./b.js";var b=a,c=d,d=c;f({p:b,q:c})`,
    "b.js": `var e=[1];export{e as X}`,
  }
  const { bundle } = editsOf(files)
  const types = (key) =>
    property(key)
      .child("value")
      .definition()
      .run({ bundle })
      .map((match) => match.node.type)
  expect([types("p"), types("q")]).toEqual([["ArrayExpression"], ["Identifier"]])
})

test("an anchor matches code, not comments or longer strings, and sees through escapes", () => {
  const { bundle } = editsOf({ "main.js": `/* "key" */ f("keys", "key", "a \\u2192 b", 'say "hi"')` })
  const counts = [literal("key"), text("key"), literal("a → b"), literal('say "hi"')].map(
    (query) => query.run({ bundle }).length,
  )
  expect(counts).toEqual([1, 2, 1, 1])
})

test("every seam that matches never or twice is reported by name, with the step that lost it", () => {
  const seams = [literal("twice"), literal("once"), literal("once").up("class")].map((at) => [at, wrap(ours("one"))])
  const report = formatReport(editsOf({ "main.js": `f("twice","twice","once")` }).apply(patch(seams)))
  expect(report).toContain("FAIL example: 1 of 3 seams match")
  expect(report).toMatch(/seam 0\n\s+2 matches, expected 1/)
  expect(report).toMatch(/seam 2\n\s+0 matches.*\n\s+literal\("once"\): 1\n\s+up\("class"\): 0/)
})

test.each([
  [`f({a:1})`, property("a").up("object"), addProperty("a", ours("one")), 'already has the key "a"'],
  [`f("x")`, literal("x"), append(ours("one")), "not a ArrayExpression"],
  [`f({m(){return"x"}})`, literal("x").up("function"), wrap(ours("one")), "cannot be wrapped"],
  [`f(()=>"x")`, literal("x"), before(ours("one")), "has no statements"],
  [`function f(){g("x")}`, literal("x"), before(ours("one"), "yield*"), "needs a generator"],
  [`function f(){return"x"}`, literal("x"), after(ours("one")), "nothing runs after"],
  [
    `f("x");function g(){let a="y"}`,
    literal("x"),
    wrap(ours("one", { a: literal("y") })),
    "host value a: it is a local",
  ],
])("an edit that cannot work in %s is refused", (main, at, edit, reason) => {
  expect(failure(main, at, edit)).toContain(reason)
})

test("our imports reach the host's own copy of a package without loading its barrel", () => {
  const edits = editsOf({
    "main.js": `import"./mine.js"`,
    "table.js": `import{S as s}from"./real.js";f({lib:()=>import.meta.require("./barrel.js"),"lib/Part":()=>import.meta.require("./barrel.js").Part,ui:s})`,
    "barrel.js": `import{P}from"./real.js";throw Error("loaded");export{P as Part}`,
    "real.js": `var p={n:1},s={n:2};export{p as P,s as S}`,
  })
  const modules = hostModules("packages", property("lib/Part").up("object"), edits)
  const mine = `import { Part } from "lib"; import { n } from "lib/Part"; import * as ui from "ui"; result = [Part.n, n, ui.n]`
  expect(execute(edits, { "mine.js": link(mine, modules, "./") })).toEqual([1, 1, 2])
})

test("our imports reach one function of a package that the host does not offer", () => {
  const edits = editsOf({ "main.js": `import"./mine.js"`, "inner.js": `var k=(e)=>e+" is known";export{}` })
  const modules = hostModules("lib#knows", literal(" is known").up("variable").child("id"), edits)
  const mine = `import { knows } from "lib"; result = knows("It")`
  expect(execute(edits, { "mine.js": link(mine, modules, "./") })).toBe("It is known")
})
