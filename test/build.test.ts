import {
  closeSync,
  copyFileSync,
  cpSync,
  openSync,
  readFileSync,
  statSync,
  truncateSync,
  writeFileSync,
  writeSync,
} from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { ensureBuild, pinnedRelease, stockBinary, vet } from "#build/binary"
import { built } from "#lab/binary"
import { ownLab } from "#lab/vitest"
import { revision } from "#bridge/stock/version"
import { series } from "#patches/series"
import { scratch, script } from "./command"

const folder = scratch()

/** A copy of the official release in which strings are replaced by others of the same length. */
function altered(name, replacements) {
  const bytes = readFileSync(stockBinary())
  copyFileSync(stockBinary(), join(folder, name))
  const file = openSync(join(folder, name), "r+")
  for (const [from, to] of Object.entries(replacements))
    for (let at = bytes.indexOf(from); at >= 0; at = bytes.indexOf(from, at + 1)) writeSync(file, to, at)
  closeSync(file)
  return name
}

async function refused(args) {
  writeFileSync(join(folder, "out"), "the last good build")
  const result = await script("build", ["--out", "out", ...args], folder)
  expect(result.code).toBe(1)
  expect(result.stderr).not.toMatch(/^\s+at .*:\d+:\d+/m)
  expect(readFileSync(join(folder, "out"), "utf8")).toBe("the last good build")
  return result.stderr
}

test("the binary names its release and our revision, and comes with opencode's notice", async () => {
  const lab = await ownLab({ serve: false })
  expect((await lab.run(["--version"])).stdout).toBe(`opencode v${pinnedRelease}+supervise.${revision}\n`)
  expect(readFileSync(`${built()}.LICENSE`, "utf8")).toContain("Copyright (c) 2025 opencode")
  expect(readFileSync(built()).includes("Copyright (c) 2025 opencode")).toBe(true)
})

test("a build with unchanged inputs does nothing", async () => {
  const before = statSync(await ensureBuild())
  const result = await script("build", [])
  expect(result).toMatchObject({ code: 0, stderr: "" })
  expect(statSync(result.stdout.trim()).mtimeMs).toBe(before.mtimeMs)
})

test("the plugin's folder works alone on stock, with the Effect that opencode lends it", async () => {
  const { stdout } = await script("build", ["--plugin"])
  cpSync(stdout.trim(), join(folder, "plugin"), { recursive: true })
  const lab = await ownLab({ binary: stockBinary(), config: { plugins: [join(folder, "plugin")] } })
  expect(await lab.http.rpc("subagent", "trees", {})).toMatchObject({ trees: [] })
  for (const part of ["server.js", "tui.js"])
    expect(readFileSync(join(folder, "plugin", part), "utf8")).not.toMatch(/"~effect\/|"solid-proxy"/)
})

test("what is not a whole official release stops the build, with the reason", async () => {
  copyFileSync(stockBinary(), join(folder, "cut short"))
  truncateSync(join(folder, "cut short"), 200_000_000)
  expect(await refused(["--from", "cut short"])).toContain("cut short is not a whole opencode 2 release")
  expect(await refused(["--from", process.execPath])).toContain("holds no Bun module graph")
  expect(await refused(["--from", "missing"])).toContain("no such file")
  expect(await refused(["--from", "cut short/below"])).toContain("not a directory")
  expect(await refused(["--from", built()])).toContain("already patched")
})

test("a release of another major version is refused before anything is tried on it", () => {
  for (const version of ["1.18.0", "3.0.0", "20.1.0"])
    expect(() => vet({ version }, () => {})).toThrow(`opencode ${version} cannot work`)
})

test("a wrong option stops the build and says what is possible", async () => {
  expect(await refused(["--target", "amiga"])).toContain("darwin-arm64")
  expect(await refused(["--taget", "darwin-arm64"])).toContain("Usage:")
  expect(await refused(["--from", stockBinary(), "--target", "windows-arm64"])).toContain("not windows-arm64")
})

test("an untested release gets a warning, and each seam that it breaks is named", async () => {
  const from = altered("moved on", {
    [`/latest/${pinnedRelease}/cli`]: "/latest/2.9.9/cli",
    "opencode mini -s ": "opencode mini -X ",
    '"cli.service-config.read"': '"opencode -s "           ',
  })
  const stderr = await refused(["--from", from])
  expect(stderr).toContain("Warning: opencode 2.9.9 is untested")
  expect(stderr).toMatch(/FAIL unofficial-build[^]*The TUI names.*\n\s+2 matches[^]*`mini` names.*\n\s+0 matches/)

  const check = await script("check", [from], folder)
  expect(check.code).toBe(1)
  for (const patch of series) expect(check.stdout).toMatch(new RegExp(`^(ok  |FAIL) ${patch.name}:`, "m"))
})

test("the official binary is never overwritten", async () => {
  const from = altered("official", {})
  const result = await script("build", ["--from", from, "--out", from], folder)
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("Give --out another path") })
})
