import fc from "fast-check"
import { expect, test } from "vitest"
import { BuildError } from "#patcher/error"
import { textOf } from "#patcher/graph"
import { parsePlatform, platformName, platformOfExecutable, platforms } from "#patcher/platform"
import { parseRelease } from "#patcher/release"
import { differences } from "#patcher/verify"
import { executable, ROOT, sample } from "./fixture"

const whole = executable()

test("a release gives its version, its Bun, its platform and its modules", () => {
  const release = parseRelease(whole)
  expect(release).toMatchObject({ version: "2.9.9", bunVersion: "1.4.4", platform: { os: "linux", arch: "x64" } })
  expect(release.graph.entry.name).toBe("opencode")
  expect(release.graph.modules.map(textOf)).toEqual(sample.map((module) => module.source))
  expect(parseRelease(executable(sample, { root: "B:/~BUN/root/" })).graph.root).toBe("B:/~BUN/root/")
})

test("a file that is cut short anywhere, at either end, is refused", () => {
  for (let length = 1; length < whole.length; length++) {
    expect(() => parseRelease(whole.subarray(0, length))).toThrow(BuildError)
    expect(() => parseRelease(whole.subarray(length))).toThrow(BuildError)
  }
})

test("another Bun program is not taken for opencode", () => {
  expect(() => parseRelease(executable(sample, { argv: "--smol" }))).toThrow("does not name a version of opencode")
})

test.each(["../outside.js", "a/../../outside.js", "a\\b.js", "/absolute.js", "", "opencode"])(
  "a second module named %j is refused",
  (name) => {
    expect(() => parseRelease(executable([...sample, { name, source: "" }]))).toThrow("module graph is damaged")
  },
)

test("a mutated graph is refused with a reason, or read without holding more than the file does", () => {
  const offset = fc.oneof(fc.nat(whole.length - 4), fc.integer({ min: whole.length - 310, max: whole.length - 20 }))
  const word = fc.oneof(fc.constantFrom(0, 1, 52, whole.length, 2 ** 31, 2 ** 32 - 1), fc.nat(1000), fc.nat())
  const mutation = fc.record({ offset, word, width: fc.constantFrom(1, 4) })
  const seen = new Set()
  fc.assert(
    fc.property(fc.array(mutation, { minLength: 1, maxLength: 4 }), (mutations) => {
      const file = Buffer.from(whole)
      mutations.forEach(({ offset, word, width }) => file.writeUIntLE(word % 256 ** width, offset, width))
      const outcome = attempt(() => parseRelease(file))
      if (outcome instanceof Error) {
        seen.add(outcome.message)
        return outcome instanceof BuildError
      }
      const { modules } = outcome.graph
      const size = modules.reduce((sum, module) => sum + module.bytes.length, 0)
      return size <= file.length && modules.every((module) => module.bytes.buffer === file.buffer)
    }),
    { seed: 20251, numRuns: 20_000 },
  )
  const reasons = [...seen].join("\n")
  for (const check of ["no whole", "lies outside", "wrong size", "invalid name", "encoding", "overlap", "entry point"])
    expect(reasons).toContain(check)
})

test("every published platform has one name, and any other name gets the list", () => {
  expect(new Set(platforms.map(platformName)).size).toBe(12)
  expect(parsePlatform("linux-x64-baseline-musl")).toEqual({ os: "linux", arch: "x64", baseline: true, musl: true })
  expect(() => parsePlatform("win32-x64")).toThrow(/no release for win32-x64.*windows-x64/)
})

test("an executable's header tells its system and processor", () => {
  const header = (...words) => {
    const file = Buffer.alloc(256)
    words.forEach(([at, bytes]) => file.write(bytes, at, "latin1"))
    return platformName(platformOfExecutable(file))
  }
  expect(header([0, "\x7fELF"], [18, "\xb7"], [100, "/lib/ld-musl-aarch64.so.1"])).toBe("linux-arm64-musl")
  expect(header([0, "\xcf\xfa\xed\xfe\x0c\0\0\x01"])).toBe("darwin-arm64")
  expect(header([0, "MZ"], [0x3c, "\x80"], [0x80, "PE\0\0\x64\x86"])).toBe("windows-x64")
})

test("a rebuilt binary that lost an asset or an argument is told from its release", () => {
  const stock = parseRelease(whole)
  expect(differences(stock, stock)).toEqual([])
  const argv = "--user-agent=opencode/latest/2.9.9/cli"
  expect(differences(stock, parseRelease(executable(sample.slice(0, 3), { argv, root: ROOT })))).toEqual([
    expect.stringMatching(/^arguments: /),
    "logo.bin is missing or changed",
    "nothing is at logo.bin",
  ])
})

function attempt(action) {
  try {
    return action()
  } catch (error) {
    return error
  }
}
