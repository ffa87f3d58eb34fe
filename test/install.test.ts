import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { basename, join } from "node:path"
import { beforeAll, expect, onTestFinished, test, vi } from "vitest"
import { project } from "#build/binary"
import { playHeadless } from "#demo/mend"
import { play, stage } from "#demo/rescue"
import { stock } from "#lab/binary"
import { attach } from "#lab/terminal"
import { ownLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { run, scratch } from "./command"
import { hung } from "./sessions"
import { CONFIG } from "./setup/support"

vi.setConfig({ testTimeout: 600_000, hookTimeout: 600_000 })

const folder = scratch()
const source = join(folder, "source")
const cache = join(folder, "cache", "opencode-supervise")
const env = { XDG_CACHE_HOME: join(folder, "cache"), SUPERVISE_FAST: "1" }
const command = (prefix) => join(folder, prefix, "bin", "opencode-supervise")
const tree = (path) => readdirSync(path, { recursive: true }).map((name) => join(path, name))
const changes = (path) => tree(path).map((file) => `${file} ${statSync(file).ctimeMs}`)

const manual = readFileSync(join(project, "docs", "install.md"), "utf8")
const [fromClone, packGit, fromTarball] = new Set(manual.match(/^npm (install|pack) .*/gm))

// What npm 12 refuses by default, npm 11 can be told to refuse.
const strict = { npm_config_allow_git: "none", npm_config_allow_remote: "none", npm_config_ignore_scripts: "true" }
const installed = (prefix) => join(folder, prefix, "lib", "node_modules", "opencode-supervise")

/** Pastes a documented command into a shell, in the clone. Gives what npm warned of. */
async function install(prefix, line, settings = strict) {
  const quick = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_update_notifier: "false" }
  const env = { ...process.env, ...settings, ...quick, npm_config_loglevel: "warn" }
  const result = await run("sh", ["-c", `${line} --prefix "$0"`, join(folder, prefix)], { cwd: source, env })
  expect(result).toMatchObject({ code: 0 })
  // The registry may come to deprecate any package that one of ours depends on.
  return result.stderr.split("\n").filter((text) => text !== "" && !text.includes("deprecated"))
}

function exported(prefix) {
  const files = tree(join(installed(prefix), "packages", "api")).filter((file) => /\.[jt]s$/.test(file))
  return [join(installed(prefix), "package.json"), ...files.toSorted()].map((file) => readFileSync(file, "utf8"))
}

async function rescues(prefix) {
  const outcome = await play(await ownLab({ ...stage, binary: command(prefix), env }))
  expect(outcome).toMatchObject({ written: 40, stillHung: false })
}

/** Plays a headless run on stock opencode whose child hangs in its last write. `name` gives the plugin's folder. */
async function mendsOnStock(name) {
  const lab = await ownLab({ binary: stock(), serve: false, backoff: true })
  const entry = { package: await name(lab), options: { stall_timeout: "2 seconds" } }
  lab.sandbox.write(CONFIG, JSON.stringify({ plugins: [entry] }))
  expect(await playHeadless(lab, "chat")).toMatchObject({ code: 0, written: 40, parentRequests: 2 })
  const kept = tree(lab.sandbox.path("~/.cache/opencode-supervise"))
  expect(kept.filter((file) => statSync(file).size > 5_000_000)).toEqual([])
  return lab
}

let packed
let firstUses
let prefixBefore

// One install and one real build serve the whole file.
beforeAll(async () => {
  cpSync(project, source, {
    recursive: true,
    filter: (path) => ![".git", "node_modules", "dist"].includes(basename(path)),
  })
  packed = Object.values(JSON.parse((await run("npm", ["pack", "--json"], { cwd: source })).stdout))[0]
  await install("clone", fromClone)
  prefixBefore = changes(join(folder, "clone"))

  mkdirSync(join(cache, "bin"), { recursive: true })
  writeFileSync(join(cache, "bin", "opencode"), "an old build")
  // The first use has npm download opencode and Bun.
  const forNpm = /^(PATH|npm_config_(cache|userconfig|registry)|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i
  const registry = Object.fromEntries(Object.entries(process.env).filter(([name]) => forNpm.test(name)))
  const options = { cwd: folder, env: { ...env, ...registry, HOME: join(folder, "home") } }
  firstUses = await Promise.all([1, 2].map(() => run(command("clone"), ["--version"], options)))
})

test("the README and `upgrade` give the command that is tested here", async () => {
  expect(readFileSync(join(project, "README.md"), "utf8")).toContain(`${fromClone}\n`)
  const lab = await ownLab({ binary: command("clone"), env, serve: false })
  expect(await lab.run(["upgrade"])).toMatchObject({ code: 1, stderr: expect.stringContaining(fromClone) })
})

test("the package holds only our own sources and docs", () => {
  expect(packed.files.filter((file) => !/(\.(tsx?|[cm]?js|json|md|css)|^LICENSE)$/.test(file.path))).toEqual([])
  expect(packed.files.filter((file) => file.size > 100_000 || /\btest\//.test(file.path))).toEqual([])
})

test("two first uses at once build once, with progress on stderr alone", () => {
  const version = { code: 0, stdout: expect.stringMatching(/^opencode v[\d.]+\+supervise\.\d+\n$/) }
  expect(firstUses).toMatchObject([version, version])
  expect(firstUses.filter((use) => use.stderr.includes("Compiling"))).toHaveLength(1)
})

test("the build replaces the old one, leaves only itself and its notice, and writes nothing to the prefix", () => {
  const large = tree(cache).filter((file) => statSync(file).size > 100_000)
  expect(large).toEqual([join(cache, "bin", "opencode")])
  expect(readdirSync(join(cache, "bin"))).toContain("opencode.LICENSE")
  expect(changes(join(folder, "clone"))).toEqual(prefixBefore)
})

test("later uses are silent, and pass on arguments and the exit code", async () => {
  const lab = await ownLab({ binary: command("clone"), env, serve: false })
  const path = `${join(cache, "bin", "opencode")}\n`
  expect(await lab.run(["--binary-path"])).toEqual({ code: 0, stdout: path, stderr: "" })

  const words = ["two  words", `"quoted" $HOME`, ""]
  const script = "console.log(JSON.stringify(process.argv.slice(1))); process.exit(42)"
  const echo = await lab.run(["-e", script, ...words], { env: { BUN_BE_BUN: "1" } })
  expect(echo).toMatchObject({ code: 42, stdout: `${JSON.stringify(words)}\n` })
})

test.each([
  ["SIGINT", [7, null]],
  ["SIGTERM", [null, "SIGTERM"]],
])("stdin and %s reach the binary, and the command ends as the binary does", async (signal, ending) => {
  // As a plain Bun, the binary can be told what to do with each.
  const script = `process.on("SIGINT", () => process.exit(7)); process.stdin.pipe(process.stdout)`
  const options = { cwd: folder, env: { ...env, PATH: process.env.PATH, BUN_BE_BUN: "1" } }
  const child = spawn(command("clone"), ["-e", script], options)
  onTestFinished(() => void child.stdin.end())
  child.stdin.write("typed")
  expect(String(await once(child.stdout, "data"))).toBe("typed")
  child.kill(signal)
  expect(await once(child, "close")).toEqual(ending)
})

test("the installed command checks a provider", async () => {
  const lab = await ownLab({ binary: command("clone"), env, serve: false })
  const checked = lab.run(["--check-provider", "lab/m"])
  const lines = Array.from({ length: 40 }, (_, index) => `LINE ${1000 + index}: A number.`)
  startFile(await lab.model.take(), "numbers.txt").lines(lines)
  ;(await lab.model.take()).text("done").end()
  expect(await checked).toMatchObject({ code: 0, stdout: expect.stringContaining("Rescued 40 of the 40 lines") })
})

test("the command from a clone rescues the hung child", () => rescues("clone"))

test("a tarball installs with no warning and no opencode or Bun, and after `setup` stock has the rescue and the tree", async () => {
  expect(await install("tarball", fromTarball, {})).toEqual([])
  expect(tree(installed("tarball")).filter((file) => /@oven|@opencode.cli-/.test(file))).toEqual([])
  const before = changes(join(folder, "tarball"))
  const lab = await mendsOnStock(async (lab) => {
    expect(await lab.run(["setup"], { binary: command("tarball") })).toMatchObject({ code: 0 })
    return JSON.parse(lab.sandbox.read(CONFIG)).plugins[0].package
  })

  lab.model.respond()
  const server = await lab.serve({ service: true })
  const root = await server.root()
  const child = await hung(root, { description: "Seen in the tree" })
  const tui = attach(lab, root)
  await tui.shows("Seen in the tree", "sidebar")
  await tui.close()
  expect((await lab.run(["subagent", "list"], { binary: command("tarball") })).stdout).toContain(child.id)
  expect(changes(join(folder, "tarball"))).toEqual(before)
})

test("from a git URL, the package is a plugin with no `setup`, has the binary, and exports what the clone's does", async () => {
  const git = (...args) => execFileSync("git", args, { cwd: source, stdio: "pipe" })
  git("init")
  git("add", "--all")
  git("-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "commit", "-m", "test")
  const packing = { cwd: source, env: { ...process.env, ...strict, npm_config_prefer_offline: "true" } }
  rmSync(join(source, packed.filename))
  expect(await run("sh", ["-c", packGit], packing)).toMatchObject({ code: 0 })
  await install("git", fromTarball)
  await mendsOnStock(() => installed("git"))
  await rescues("git")
  expect(exported("git")).toEqual(exported("clone"))
})

test("a plugin's project imports the installed package, and compiles the examples against it", async () => {
  const cwd = join(folder, "plugin")
  const flags = ["--ignore-scripts", "--omit=optional", "--prefer-offline", "--no-audit"]
  const node = (...args) => run(process.execPath, args, { cwd })
  const { devDependencies } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"))
  mkdirSync(cwd)
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module" }))

  const types = ["@opencode/plugin", "@types/node"].map((name) => `${name}@${devDependencies[name]}`)
  expect(await run("npm", ["install", ...flags, join(source, packed.filename), ...types], { cwd })).toMatchObject({
    code: 0,
  })

  const script = `import { Subagent } from "opencode-supervise"; console.log(Object.keys(Subagent.Rpc.events).join())`
  expect(await node("--input-type=module", "-e", script)).toMatchObject({
    code: 0,
    stdout: "alert,linked,state,tree\n",
  })

  cpSync(join(cwd, "node_modules", "opencode-supervise", "docs", "examples"), cwd, { recursive: true })
  cpSync(join(project, "test", "plugins", "typed.ts"), join(cwd, "typed.ts"))
  const options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"]
  const tsc = join(project, "node_modules", "typescript", "bin", "tsc")
  expect(await node(tsc, ...options, "salvage.ts", "status-light.ts", "typed.ts")).toMatchObject({
    code: 0,
    stdout: "",
  })
})
