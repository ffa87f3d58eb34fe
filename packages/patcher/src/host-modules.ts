import type { Node } from "estree"
import { one, type Edits } from "./apply"
import { exportsOf, importsOf, type Bundle } from "./bundle"
import { keyOf, type Chunk } from "./chunk"
import { BuildError } from "./error"
import type { Query } from "./query"

export interface Export {
  readonly chunk: string
  readonly name: string
}

/** A package that the release holds: either a whole chunk, or a namespace object that a chunk exports. */
export type HostModule =
  { readonly chunk: string; readonly reexports: Readonly<Record<string, Export>> } | { readonly namespace: Export }

/**
 * Reads a table in which the release offers its own packages to plugins, so that our code can share them.
 * An entry is `"name": () => import.meta.require(chunk)`, the same with `.Member` after it, or `"name": namespace`.
 * A query that matches one such value, not a table, gives the package that is named like its label.
 * With a label like `package#name`, it matches the variable of one export, in a package that the release does not offer.
 */
export function hostModules(label: string, table: Query, edits: Edits): Record<string, HostModule> {
  const { bundle } = edits
  const { chunk, node } = one(table, { bundle })

  const read = (value: Node): HostModule | undefined => {
    if (value.type === "ArrowFunctionExpression") return read(value.body)
    if (value.type === "Identifier") {
      const binding = bundle.binding({ chunk, node: value })
      const source = binding && bundle.importOf(binding)
      if (source) return { namespace: { chunk: source.chunk.name, name: source.name } }
      return { namespace: { chunk: chunk.name, name: edits.expose(chunk, value.name) } }
    }
    if (value.type === "MemberExpression") {
      const barrel = read(value.object)
      const name = keyOf(value)
      if (barrel && name && "chunk" in barrel)
        return { namespace: barrel.reexports[name] ?? { chunk: barrel.chunk, name } }
    }
    const path = value.type === "CallExpression" ? value.arguments[0] : undefined
    const target = path?.type === "Literal" ? bundle.chunkAt(path.value) : undefined
    return target && { chunk: target.name, reexports: reexports(bundle, target) }
  }

  const [path = "", name] = label.split("#")
  if (name && node.type === "Identifier") {
    const reexports = { [name]: { chunk: chunk.name, name: edits.expose(chunk, node.name) } }
    return { [path]: { chunk: chunk.name, reexports } }
  }
  if (node.type !== "ObjectExpression") {
    const module = read(node)
    if (!module) throw new BuildError(`it matches a ${node.type}, not a table of modules or a module`)
    return { [label]: module }
  }
  return Object.fromEntries(
    node.properties.flatMap((entry) => {
      const module = entry.type === "Property" && read(entry.value)
      return module ? [[keyOf(entry), module]] : []
    }),
  )
}

// Importing a barrel would load all that it names. These lead past it, to the chunk that has each export.
function reexports(bundle: Bundle, barrel: Chunk) {
  const imports = new Map(importsOf(barrel).map((entry) => [entry.local.name, entry]))
  return Object.fromEntries(
    [...exportsOf(barrel)].flatMap(([name, local]) => {
      const entry = imports.get(local.name)
      const chunk = bundle.chunkAt(entry?.path)
      return entry && chunk ? [[name, { chunk: chunk.name, name: entry.name }]] : []
    }),
  )
}
