import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { stockBinary } from "#build/binary"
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
  expect(inspect(readFileSync(stockBinary({ target: "darwin-arm64" })))).toEqual(signed)
  expect(inspect(readFileSync(await crossBuild("darwin-arm64")))).toEqual(signed)
}, 300_000)

test("darwin-x64 builds from here, with our code inside and without the signature of Bun", async () => {
  expect(inspect(readFileSync(await crossBuild("darwin-x64")))).toEqual({ bytesAfterSegments: 0 })
}, 300_000)
