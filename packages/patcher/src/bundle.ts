import type { Scope } from "eslint"
import type { Identifier, Literal, Node } from "estree"
import { Chunk } from "./chunk"
import { textOf } from "./graph"
import type { Release } from "./release"

export interface Match {
  readonly chunk: Chunk
  readonly node: Node
}

export interface Binding {
  readonly chunk: Chunk
  readonly variable: Scope.Variable
}

/** The scripts of a release, and how names travel between them. */
export class Bundle {
  readonly chunks: ReadonlyMap<string, Chunk>

  constructor(
    readonly version: string,
    readonly root: string,
    chunks: readonly Chunk[],
  ) {
    this.chunks = new Map(chunks.map((chunk) => [chunk.name, chunk]))
  }

  static of(release: Release) {
    const scripts = release.graph.modules.filter((module) => module.kind === "script")
    const chunks = scripts.map((module) => new Chunk(module.name, withoutPragma(textOf(module))))
    return new Bundle(release.version, release.graph.root, chunks)
  }

  chunkAt(path: unknown) {
    if (typeof path !== "string" || !path.startsWith(this.root)) return
    return this.chunks.get(path.slice(this.root.length))
  }

  /** The variable that a match is, or is the value of. An import is not followed. */
  binding({ chunk, node }: Match): Binding | undefined {
    const identifier = nameOf(node, chunk.parent(node))
    const variable = identifier && chunk.variable(identifier)
    return variable && { chunk, variable }
  }

  /** Where an imported variable comes from. */
  importOf({ chunk, variable }: Binding) {
    const specifier: Node | undefined = variable.defs[0]?.node
    const declaration = specifier && chunk.parent(specifier)
    if (specifier?.type !== "ImportSpecifier" || declaration?.type !== "ImportDeclaration") return
    const from = this.chunkAt(declaration.source.value)
    return from && { chunk: from, name: moduleName(specifier.imported) }
  }

  /** Follows imports to the chunk that declares the variable. */
  origin(binding: Binding): Binding {
    const source = this.importOf(binding)
    const local = source && exportsOf(source.chunk).get(source.name)
    const next = local && this.binding({ chunk: source.chunk, node: local })
    return next ? this.origin(next) : binding
  }

  /** The class, function or first value that a name stands for, through imports and `var a = b`. */
  definition(match: Match, seen: readonly Node[] = []): Match | undefined {
    const binding = seen.includes(match.node) ? undefined : this.binding(match)
    if (!binding) return
    const { chunk, variable } = this.origin(binding)
    const declared: Node | undefined = variable.defs[0]?.type === "Parameter" ? undefined : variable.defs[0]?.node
    const node = declared?.type === "VariableDeclarator" ? declared.init : declared
    if (!node) return
    return (node.type === "Identifier" && this.definition({ chunk, node }, [...seen, match.node])) || { chunk, node }
  }

  /** Every place that reads the variable, in any chunk. */
  uses(binding: Binding): Match[] {
    const { chunk, variable } = binding
    const reads = variable.references.filter((reference) => reference.isRead()).map((reference) => reference.identifier)
    const own = reads.filter((node) => chunk.parent(node)?.type !== "ExportSpecifier").map((node) => ({ chunk, node }))
    const names = [...exportsOf(chunk)].filter(([, local]) => reads.includes(local)).map(([name]) => name)
    const importers = [...this.chunks.values()].filter(
      (other) =>
        other.source.includes(`"${this.root}${chunk.name}"`) && names.some((name) => other.source.includes(name)),
    )
    const imported = importers.flatMap((other) =>
      importsOf(other)
        .filter((entry) => this.chunkAt(entry.path) === chunk && names.includes(entry.name))
        .flatMap((entry) => this.binding({ chunk: other, node: entry.local }) ?? []),
    )
    return [...own, ...imported.flatMap((next) => this.uses(next))]
  }
}

export function importsOf(chunk: Chunk) {
  return chunk.program.body
    .filter((statement) => statement.type === "ImportDeclaration")
    .flatMap((statement) =>
      statement.specifiers
        .filter((specifier) => specifier.type === "ImportSpecifier")
        .map((specifier) => ({
          path: statement.source.value,
          name: moduleName(specifier.imported),
          local: specifier.local,
        })),
    )
}

export function exportsOf(chunk: Chunk) {
  const specifiers = chunk.program.body.flatMap((statement) =>
    statement.type === "ExportNamedDeclaration" ? statement.specifiers : [],
  )
  return new Map(
    specifiers.flatMap(({ exported, local }) =>
      local.type === "Identifier" ? [[moduleName(exported), local] as const] : [],
    ),
  )
}

export function moduleName(node: Identifier | Literal) {
  return node.type === "Identifier" ? node.name : String(node.value)
}

function nameOf(node: Node, parent: Node | undefined) {
  if (node.type === "Identifier") return node
  if (node.type === "ClassDeclaration" || node.type === "FunctionDeclaration") return node.id
  if (parent?.type === "VariableDeclarator" && parent.id.type === "Identifier") return parent.id
}

// Bun takes a file that starts with this comment as final, and would not bundle it.
function withoutPragma(source: string) {
  return source.replace(/^(#!.*\n)?\/\/ @bun.*\n/, "")
}
