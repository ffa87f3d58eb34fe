export const ROOT = "/$bunfs/root/"

const ARGV = "--smol --user-agent=opencode/latest/2.9.9/cli --"
const LOADERS = { script: 1, file: 5, addon: 10, text: 13 }

export const sample = [
  { name: "opencode", source: `import "${ROOT}chunk-a.js"` },
  { name: "chunk-a.js", source: `var logo = "${ROOT}logo.bin"` },
  { name: "prompt.txt", source: "Größe ✓", kind: "text", utf16: true },
  { name: "logo.bin", source: "\x00\x01\x02", kind: "file" },
]

/** An executable in Bun's layout, with a runtime that is only an ELF header and a version. */
export function executable(modules = sample, { argv = ARGV, root = ROOT } = {}) {
  const runtime = Buffer.alloc(64)
  runtime.write("\x7fELF", "latin1")
  runtime.writeUInt16LE(0x3e, 18)
  runtime.write("Bun v1.4.4 (Linux x64)", 32)

  const parts = []
  const add = (bytes, to, at) => {
    to.writeUInt32LE(Buffer.concat(parts).length, at)
    to.writeUInt32LE(bytes.length, at + 4)
    parts.push(bytes)
  }
  const records = modules.map(({ name, source, kind = "script", utf16 }) => {
    const record = Buffer.alloc(52)
    add(Buffer.from(root + name), record, 0)
    add(Buffer.from(source, utf16 ? "utf16le" : "latin1"), record, 8)
    record.set([utf16 ? 2 : 1, LOADERS[kind]], 48)
    return record
  })
  const header = Buffer.alloc(32)
  add(Buffer.concat(records), header, 8)
  add(Buffer.from(argv), header, 20)
  header.writeBigUInt64LE(BigInt(Buffer.concat(parts).length))
  return Buffer.concat([runtime, ...parts, header, Buffer.from("\n---- Bun! ----\n")])
}
