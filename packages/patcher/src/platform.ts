import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { BuildError } from "./error"

export interface Platform {
  readonly os: "linux" | "darwin" | "windows"
  readonly arch: "x64" | "arm64"
  readonly musl?: boolean
  /** For an x64 processor without AVX2. */
  readonly baseline?: boolean
}

/** Every platform that upstream publishes as `@opencode/cli-<name>`. */
export const platforms: readonly Platform[] = (["darwin", "linux", "windows"] as const).flatMap((os) =>
  (os === "linux" ? [false, true] : [false]).flatMap((musl): Platform[] => [
    { os, arch: "arm64", musl },
    { os, arch: "x64", musl },
    { os, arch: "x64", musl, baseline: true },
  ]),
)

export function platformName(platform: Platform) {
  return [platform.os, platform.arch, platform.baseline && "baseline", platform.musl && "musl"]
    .filter(Boolean)
    .join("-")
}

export function parsePlatform(name: string) {
  const platform = platforms.find((candidate) => platformName(candidate) === name)
  if (platform) return platform
  throw new BuildError(`opencode has no release for ${name}. Choose one of: ${platforms.map(platformName).join(", ")}.`)
}

export function sameSystem(platform: Platform, machine: Platform) {
  return platform.os === machine.os && platform.arch === machine.arch && !platform.musl === !machine.musl
}

export function executableName(name: string, platform: Platform) {
  return platform.os === "windows" ? `${name}.exe` : name
}

let machine: Platform | undefined

export function thisMachine() {
  return (machine ??= detect())
}

function detect() {
  const os = process.platform === "win32" ? "windows" : process.platform
  const baseline = process.arch === "x64" && !hasAvx2()
  return parsePlatform([os, process.arch, baseline && "baseline", isMusl() && "musl"].filter(Boolean).join("-"))
}

function isMusl() {
  return process.platform === "linux" && readFileSync("/proc/self/maps", "latin1").includes("ld-musl-")
}

// When in doubt the answer is no: a baseline build runs on every x64 processor.
function hasAvx2() {
  const output = (command: string, ...args: string[]) =>
    execFileSync(command, args, { encoding: "utf8", stdio: "pipe", windowsHide: true }).trim()
  try {
    if (process.platform === "linux") return /\bavx2\b/.test(readFileSync("/proc/cpuinfo", "latin1"))
    if (process.platform === "darwin") return output("/usr/sbin/sysctl", "-n", "hw.optional.avx2_0") === "1"
    const declaration = '[DllImport("kernel32")] public static extern bool IsProcessorFeaturePresent(int feature);'
    const script = `(Add-Type -Name Cpu -PassThru -MemberDefinition '${declaration}')::IsProcessorFeaturePresent(40)`
    return output("powershell.exe", "-NoProfile", "-NonInteractive", "-Command", script) === "True"
  } catch {
    return false
  }
}

/** Reads an ELF, Mach-O or PE header. No header tells a baseline build from another. */
export function platformOfExecutable(file: Buffer): Platform {
  const head = Buffer.alloc(4096)
  file.copy(head)
  const arch = (value: number, x64: number, arm64: number) => {
    if (value === x64) return "x64"
    if (value === arm64) return "arm64"
    throw new BuildError("it is for an unknown processor")
  }
  if (head.toString("latin1", 0, 4) === "\x7fELF")
    return { os: "linux", arch: arch(head.readUInt16LE(18), 0x3e, 0xb7), musl: head.includes("ld-musl-") }
  if (head.readUInt32LE(0) === 0xfeedfacf)
    return { os: "darwin", arch: arch(head.readUInt32LE(4), 0x1000007, 0x100000c) }
  const pe = head.readUInt32LE(0x3c)
  if (head.toString("latin1", 0, 2) === "MZ" && pe + 6 <= head.length)
    return { os: "windows", arch: arch(head.readUInt16LE(pe + 4), 0x8664, 0xaa64) }
  throw new BuildError("it is not an executable for Linux, macOS or Windows")
}
