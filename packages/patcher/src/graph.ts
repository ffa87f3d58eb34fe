import { BuildError } from "./error"

/** The files that `bun build --compile` embeds in an executable. */
export interface Graph {
  /** The virtual folder that holds every module at run time. */
  readonly root: string
  readonly modules: readonly Module[]
  readonly entry: Module
  readonly execArgv: readonly string[]
  readonly flags: number
  /** Where the graph starts in the executable. What comes before is the Bun runtime. */
  readonly offset: number
}

export interface Module {
  /** The path below the root. */
  readonly name: string
  readonly kind: "script" | "text" | "addon" | "file"
  readonly encoding: "utf8" | "latin1" | "utf16le"
  readonly bytes: Buffer
}

const TRAILER = "\n---- Bun! ----\n"
const HEADER_SIZE = 32
const MODULE_SIZE = 52
const MAX_NAME = 1024
const ROOTS = ["/$bunfs/root/", "B:/~BUN/root/"]
const ENCODINGS = ["utf8", "latin1", "utf16le"] as const
const KINDS: Record<number, Module["kind"]> = { 1: "script", 10: "addon", 13: "text" }

/** Every length is checked against the file and contents are views into it, so no input can cause a large allocation. */
export function readGraph(file: Buffer): Graph {
  const header = file.lastIndexOf(TRAILER) - HEADER_SIZE
  if (header < 0) throw new BuildError("it holds no Bun module graph")
  const size = file.readBigUInt64LE(header)
  if (size > header) throw new BuildError("it holds no whole Bun module graph")
  const offset = header - Number(size)
  const graph = file.subarray(offset, header)

  const slice = (from: Buffer, at: number, what: string) => {
    const start = from.readUInt32LE(at)
    const end = start + from.readUInt32LE(at + 4)
    if (end > graph.length) throw damaged(`${what} lies outside it`)
    return graph.subarray(start, end)
  }

  const table = slice(file, header + 8, "the module table")
  if (table.length === 0 || table.length % MODULE_SIZE !== 0) throw damaged("the module table has the wrong size")
  const pathAt = (index: number) => {
    const path = slice(table, index * MODULE_SIZE, `the name of module ${index}`)
    if (path.length > MAX_NAME) throw damaged(`the name of module ${index} is too long`)
    return path.toString()
  }
  const root = ROOTS.find((candidate) => pathAt(0).startsWith(candidate))
  if (!root) throw damaged("its modules are in an unknown folder")

  const modules = new Map<string, Module>()
  for (let index = 0; index < table.length / MODULE_SIZE; index++) {
    const at = index * MODULE_SIZE
    const path = pathAt(index)
    const name = path.slice(root.length)
    if (!path.startsWith(root) || !isPlainPath(name)) throw damaged(`module ${index} has an invalid name`)
    if (modules.has(name)) throw damaged(`two modules are named ${name}`)
    const encoding = ENCODINGS[table.readUInt8(at + 48)]
    if (!encoding) throw damaged(`${name} has an unknown encoding`)
    const kind = KINDS[table.readUInt8(at + 49)] ?? "file"
    modules.set(name, { name, kind, encoding, bytes: slice(table, at + 8, name) })
  }

  const list = [...modules.values()]
  if (list.reduce((sum, module) => sum + module.bytes.length, 0) > graph.length) throw damaged("its modules overlap")
  const entry = list[file.readUInt32LE(header + 16)]
  if (entry?.kind !== "script") throw damaged("its entry point is not a script")
  const execArgv = slice(file, header + 20, "the argument list")
  if (execArgv.length > MAX_NAME) throw damaged("the argument list is too long")
  return {
    root,
    modules: list,
    entry,
    execArgv: execArgv.toString().split(" ").filter(Boolean),
    flags: file.readUInt32LE(header + 28),
    offset,
  }
}

export function textOf(module: Module) {
  return module.bytes.toString(module.encoding)
}

// Modules are unpacked under these names, so none may leave its folder.
function isPlainPath(name: string) {
  return name.split("/").every((part) => /^[\w.@+~ -]+$/.test(part) && !/^\.+$/.test(part))
}

function damaged(reason: string) {
  return new BuildError(`its module graph is damaged: ${reason}`)
}
