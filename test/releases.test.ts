import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { stockBinary } from "#build/binary"
import { rescue } from "#demo/rescue"
import { ownLab } from "#lab/vitest"
import { platformName } from "#patcher/platform"
import { readRelease } from "#patcher/release"
import { scratch, script } from "./command"
import { inspect } from "./macho"

const folder = scratch()

// Bytecode changes only how fast a binary starts, and is half of a build's time.
async function build(name, args) {
  const result = await script("build", ["--fast", "--out", name, ...args], folder)
  expect(result).toMatchObject({ code: 0, stderr: expect.not.stringContaining("Warning") })
  return join(folder, name)
}

test("the same patches build 2.1.2, which rescues the hung child and refuses the store of 2.2.5", async () => {
  const binary = await build("opencode 2.1.2", ["--from", stockBinary("2.1.2")])
  expect(await rescue(binary)).toMatchObject({ written: 40, stillHung: false })

  const lab = await ownLab({ binary: stockBinary("2.2.5") })
  await lab.root()
  const refused = await lab.run(["run", "--standalone", "Hello"], { binary })
  expect(refused.stderr).toContain("upgraded by a newer opencode")
}, 300_000)

// The build itself compares each asset and setting of its output with the release.
async function crossBuild(target) {
  const binary = await build(`${target}.exe`, ["--target", target])
  const { platform, graph } = readRelease(binary)
  expect(platformName(platform)).toBe(target)
  const scripts = graph.modules.filter((module) => module.kind === "script")
  expect(scripts.some((module) => module.bytes.includes("subagent_fork"))).toBe(true)
  return binary
}

test("windows-x64 builds from here, with our code inside", () => crossBuild("windows-x64"), 300_000)

test("darwin-arm64 builds from here, with our code inside and a signature that fits", async () => {
  const signed = { bytesAfterSegments: 0, signature: { wrongPages: 0, bytesNotCovered: 0 } }
  expect(inspect(readFileSync(stockBinary(undefined, { target: "darwin-arm64" })))).toEqual(signed)
  expect(inspect(readFileSync(await crossBuild("darwin-arm64")))).toEqual(signed)
}, 300_000)

test("darwin-x64 builds from here, with our code inside and without the signature of Bun", async () => {
  expect(inspect(readFileSync(await crossBuild("darwin-x64")))).toEqual({ bytesAfterSegments: 0 })
}, 300_000)
