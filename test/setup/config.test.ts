import { chmodSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { parse } from "jsonc-parser"
import { expect, test } from "vitest"
import { run, scratch } from "../command"
import { launcher, plugin } from "./support"

const folder = scratch()
const ENTRY = `{ "package": ${JSON.stringify(plugin)} }`
const homes = { made: 0 }

/** A user whose config folder has these files. */
function user(files = {}, env = {}) {
  const home = join(folder, `home-${homes.made++}`)
  const path = (name = "opencode.json") => join(home, ".config", "opencode", name)
  mkdirSync(join(home, "bin"), { recursive: true })
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(path(name)), { recursive: true })
    writeFileSync(path(name), content)
  }
  const options = { cwd: home, env: { HOME: home, PATH: join(home, "bin"), XDG_CACHE_HOME: folder, ...env } }
  const setup = (...args) => run(process.execPath, [launcher, "setup", ...args], options)
  return { home, path, setup, read: (name) => readFileSync(path(name), "utf8") }
}

test.each([
  [
    "no list",
    `{\n  // mine\n  "model": "a/b" // why\n}\n`,
    `{\n  // mine\n  "model": "a/b", // why\n  "plugins": [@]\n}\n`,
  ],
  ["one line", `{"plugins":["a"]}`, `{"plugins":["a", @]}`],
  [
    "tabs and CRLF",
    `{\r\n\t"plugins": [\r\n\t\t"a"\r\n\t]\r\n}`,
    `{\r\n\t"plugins": [\r\n\t\t"a",\r\n\t\t@\r\n\t]\r\n}`,
  ],
  [
    "trailing commas",
    `{ "plugins": [\n  "a", // one\n  // "b",\n], }`,
    `{ "plugins": [\n  "a", // one\n  // "b",\n  @,\n], }`,
  ],
  ["a list of comments", `{ "plugins": [\n  // "a"\n] }`, `{ "plugins": [\n  // "a"\n  @\n] }`],
  ["a byte order mark", `\uFEFF{ "username": "Zoë" }`, `\uFEFF{ "username": "Zoë", "plugins": [@] }`],
  ["a variable without quotes", `{ "snapshots": {env:SNAP} }`, `{ "snapshots": {env:SNAP}, "plugins": [@] }`],
  ["two lists", `{ "plugins": ["a"], "plugins": ["b"] }`, `{ "plugins": ["a"], "plugins": ["b", @] }`],
])(
  "in a config with %s, setup adds only its entry, and --remove gives the same bytes back",
  async (_, before, after) => {
    const { setup, read } = user({ "opencode.json": before })
    expect(await setup()).toMatchObject({ code: 0 })
    expect(read()).toBe(after.replace("@", ENTRY))
    expect(await setup("--remove")).toMatchObject({ code: 0 })
    expect(read()).toBe(before)
  },
)

test.each([[undefined], [""], ["// Nothing yet"]])(
  "a config that is %j gets one entry from two setups",
  async (text) => {
    const { setup, read } = user(text === undefined ? {} : { "opencode.json": text })
    expect([await setup(), await setup()]).toMatchObject([{ code: 0 }, { code: 0 }])
    expect(parse(read())).toEqual({ plugins: [{ package: plugin }] })
    expect(read().startsWith(text ?? "")).toBe(true)
  },
)

test("an entry of an install that has moved is corrected where it stands, with its options", async () => {
  const old = (target) => `{ "plugins": [{ "options": { "rescue": false }, "package": ${JSON.stringify(target)} }] }`
  const files = {
    "opencode.json": old("/gone/node_modules/opencode-supervise/packages/plugin"),
    "opencode.jsonc": "{}",
  }
  const { setup, read } = user(files)
  await setup()
  expect([read(), read("opencode.jsonc")]).toEqual([old(plugin), "{}"])
})

test("--remove takes out every way to name us, prints their options, and keeps the rest", async () => {
  const { setup, read } = user({
    "copy/package.json": `{ "name": "opencode-supervise" }`,
    "opencode.json": `{ "plugin": [["opencode-supervise@0.1.0", {}], "opencode-supervise-extras"] }`,
    "opencode.jsonc": `{ "plugins": [ // all\n  "./copy", "a", // first\n  // ours\n  { "package": "git+https://example.com/opencode-supervise.git", "options": { "limits": { "cost": 7 } } } // last\n] }`,
  })
  expect(await setup("--remove")).toMatchObject({ code: 0, stdout: expect.stringContaining(`"cost": 7`) })
  expect(parse(read())).toEqual({ plugin: ["opencode-supervise-extras"] })
  const errors = []
  expect([parse(read("opencode.jsonc"), errors), errors]).toEqual([{ plugins: ["a"] }, []])
  expect(read("opencode.jsonc").match(/\/\/ \w+/g)).toEqual(["// all", "// first", "// ours", "// last"])
})

test.each([
  ["a syntax error", `{\n  "a": 1\n  "b": 2\n}`, "line 3"],
  ["UTF-16", Buffer.from("\uFEFF{}", "utf16le"), "UTF-8"],
  ["no object", "[]", "object"],
  ["plugins that are no list", `{ "plugins": "a" }`, "list"],
])("a config with %s is left alone, and the message names it and the cause", async (_, content, cause) => {
  const { setup, path } = user({ "opencode.json": content })
  const { code, stderr } = await setup()
  expect([code, readFileSync(path())]).toEqual([1, Buffer.from(content)])
  expect(stderr).toContain(path())
  expect(stderr).toContain(cause)
})

test("a config that is a link stays one, and keeps its permissions", async () => {
  const { setup, path, read } = user({ dotfile: "{}" })
  chmodSync(path("dotfile"), 0o640)
  symlinkSync(path("dotfile"), path("opencode.jsonc"))
  await setup()
  expect(parse(read("dotfile")).plugins).toHaveLength(1)
  expect([lstatSync(path("opencode.jsonc")).isSymbolicLink(), statSync(path("dotfile")).mode & 0o777]).toEqual([
    true,
    0o640,
  ])
})

test("opencode's variables move the global config, and --config names another", async () => {
  await user({}, { XDG_CONFIG_HOME: join(folder, "xdg") }).setup()
  await user({}, { XDG_CONFIG_HOME: join(folder, "unused"), OPENCODE_CONFIG_DIR: join(folder, "own") }).setup()
  await user().setup("--config", "../project/opencode.json")
  for (const place of ["xdg/opencode", "own", "project"])
    expect(readFileSync(join(folder, place, "opencode.json"), "utf8")).toContain(ENTRY)
})

test("an entry for one project keeps the global entry's limits", async () => {
  const options = { limits: { tree_cost: 50 } }
  const { setup, home } = user({ "opencode.json": JSON.stringify({ plugins: [{ package: plugin, options }] }) })
  await setup("--config", "project.json")
  expect(parse(readFileSync(join(home, "project.json"), "utf8")).plugins).toEqual([{ package: plugin, options }])
})

test("a preview of opencode is not taken for an old release", async () => {
  const { setup, home } = user()
  writeFileSync(join(home, "bin", "opencode"), "#!/bin/sh\necho 0.0.0-next-17444", { mode: 0o755 })
  expect((await setup()).code).toBe(0)
})

test("the config of opencode 1 is left alone, unless it takes the entry and opencode 2 is installed beside it", async () => {
  const { setup, home, read } = user({ "opencode.json": "{}" })
  const install = (name, version) =>
    writeFileSync(join(home, "bin", name), `#!/bin/sh\necho ${version}`, { mode: 0o755 })
  install("opencode", "1.18.9")
  expect([await setup(), read()]).toMatchObject([{ code: 1, stderr: expect.stringContaining("1.18.9") }, "{}"])
  install("opencode2", "opencode v2.2.5")
  expect([await setup(), read()]).toMatchObject([{ code: 1, stderr: expect.stringContaining("1.18.16") }, "{}"])
  install("opencode", "1.18.16")
  expect([await setup(), read()]).toMatchObject([{ code: 0 }, expect.stringContaining(ENTRY)])
})
