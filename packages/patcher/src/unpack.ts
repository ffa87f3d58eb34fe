import { appendFileSync, mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import type { Edits } from "./apply"
import type { Chunk } from "./chunk"
import { textOf, type Graph } from "./graph"

/** Writes the edited release to a folder, as sources that Bun can compile again. Returns the entry points. */
export function unpack(graph: Graph, edits: Edits, folder: string, notice: string) {
  const write = (name: string, contents: string | Buffer) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), contents)
  }
  const required = graph.modules.filter((module) => module.kind === "text" || module.kind === "addon")
  const paths = new Set(required.map((module) => graph.root + module.name))
  for (const chunk of edits.bundle.chunks.values()) restoreRequires(chunk, paths, edits)
  // Bun goes by the extension, and the entry point is named like the executable.
  const fileName = (name: string) => (name === graph.entry.name ? `${name}.js` : name)
  for (const chunk of edits.bundle.chunks.values()) write(fileName(chunk.name), edits.source(chunk))
  // The release opens these files by their path and imports none, so Bun would leave them out. The entry point gets an
  // import of each, and passes them to a function that never exists, so that the minifier keeps the imports.
  const files = graph.modules.filter((module) => module.kind === "file")
  const imports = files.map(
    (file, index) => `import __file${index} from ${JSON.stringify(`./${file.name}`)} with { type: "file" };`,
  )
  const keep = `\n;${imports.join("")}globalThis[Symbol.for("embedded")]?.(${files.map((_, index) => `__file${index}`)})`
  appendFileSync(join(folder, fileName(graph.entry.name)), `${keep}\n/*! ${notice} */`)
  for (const module of graph.modules) {
    if (module.kind !== "script") write(module.name, module.kind === "text" ? textOf(module) : module.bytes)
  }
  // Shared code is named chunk-<hash>. Any other script is the entry point of a worker.
  const workers = [...edits.bundle.chunks.keys()].filter(
    (name) => name !== graph.entry.name && !name.startsWith("chunk-"),
  )
  return [graph.entry.name, ...workers].map(fileName)
}

// The bundler turned each `require` of an embedded module into a run-time lookup, which it would not follow again.
function restoreRequires(chunk: Chunk, assets: ReadonlySet<string>, edits: Edits) {
  const { source } = chunk
  const mentionsRoot = source.includes(`("${edits.bundle.root}`)
  if (!mentionsRoot || !(source.includes("import.meta.require(") || [...assets].some((path) => source.includes(path))))
    return
  for (const node of chunk.nodes()) {
    if (node.type !== "CallExpression" || node.arguments[0]?.type !== "Literal") continue
    const path = String(node.arguments[0].value)
    if (assets.has(path) || edits.bundle.chunkAt(path)) edits.editor(chunk).replace(node.callee, "require")
  }
}
