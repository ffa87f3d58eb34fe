import { importsOf, type Bundle, type Match } from "./bundle"
import { span, type Chunk } from "./chunk"
import { Editor } from "./editor"
import { BuildError, messageOf } from "./error"
import type { Context, Query } from "./query"
import type { Patch, Seam } from "./seam"

export interface PatchReport {
  readonly name: string
  readonly seams: number
  readonly failures: readonly { why: string; reason: string }[]
}

/** The edits of a release. A seam that fails is reported, and the others are still tried. */
export class Edits {
  #editors = new Map<Chunk, Editor>()
  #names = new Map<string, string>()

  constructor(readonly bundle: Bundle) {}

  apply(patch: Patch): PatchReport {
    return attempt(patch.name, patch.seams, (seam) => this.#seam(seam))
  }

  editor(chunk: Chunk) {
    const editor = this.#editors.get(chunk) ?? new Editor(chunk)
    this.#editors.set(chunk, editor)
    return editor
  }

  source(chunk: Chunk) {
    return this.#editors.get(chunk)?.toString() ?? chunk.source
  }

  /** Exports a top-level variable, and returns the name to import it by. */
  expose(chunk: Chunk, variable: string) {
    const name = this.#unique(`${chunk.name} ${variable}`)
    this.editor(chunk).declare(`export{${variable} as ${name}}`)
    return name
  }

  #seam(seam: Seam) {
    const { bundle } = this
    const site = one(seam.at, { bundle })
    const { module, name, host } = seam.edit.call
    const getters = Object.entries(host).map(([key, query]) => {
      try {
        return `get ${JSON.stringify(key)}(){return ${this.#reference(key, one(query, { bundle, site }), site)}}`
      } catch (error) {
        throw new BuildError(`host value ${key}: ${messageOf(error)}`, { cause: error })
      }
    })
    const callee = this.#import(site.chunk, module, name)
    this.editor(site.chunk).edit(site.node, seam.edit, { callee, host: `{${getters.join(",")}}` })
  }

  /** The code that reads a host value at the site. */
  #reference(key: string, value: Match, site: Match) {
    const binding = this.bundle.binding(value)
    if (!binding && value.node.type === "Literal") return value.node.raw
    if (!binding) throw new BuildError(`it matches a ${value.node.type} that no variable names: ${excerpt(value)}`)
    const { name, scope } = binding.variable
    if (value.chunk === site.chunk && site.chunk.lookup(name, site.node) === binding.variable) return name
    if (scope.type !== "module") throw new BuildError(`it is a local variable that the seam's place cannot see`)
    const path = this.bundle.root + value.chunk.name
    if (value.chunk === site.chunk || importsOf(site.chunk).some((entry) => entry.path === path))
      return this.#import(site.chunk, path, this.expose(value.chunk, name))
    const id = JSON.stringify(`${value.chunk.name} ${name}`)
    this.editor(value.chunk).begin(`${this.#import(value.chunk, "#patcher/late", "provide")}(${id},()=>${name});`)
    return `${this.#import(site.chunk, "#patcher/late", "read")}(${id},${JSON.stringify(key)})`
  }

  #import(chunk: Chunk, module: string, name: string) {
    const alias = this.#unique(`import ${module} ${name}`)
    this.editor(chunk).declare(`import{${name} as ${alias}}from${JSON.stringify(module)}`)
    return alias
  }

  #unique(key: string) {
    const name = this.#names.get(key) ?? `__seam${this.#names.size}`
    this.#names.set(key, name)
    return name
  }
}

/** Tries each seam, so that one report names all that fail. */
export function attempt<Each extends { readonly why: string }>(
  name: string,
  seams: readonly Each[],
  apply: (seam: Each) => void,
): PatchReport {
  const failures = seams.flatMap((seam) => {
    try {
      apply(seam)
      return []
    } catch (error) {
      return [{ why: seam.why, reason: messageOf(error) }]
    }
  })
  return { name, seams: seams.length, failures }
}

export function one(query: Query, context: Context) {
  const matches = query.run(context)
  if (matches.length === 1 && matches[0]) return matches[0]
  throw new BuildError(
    [
      `${matches.length} matches, expected 1. After each step:`,
      ...query.explain(context).map((step) => `  ${step}`),
      ...matches.slice(0, 5).map((match) => `at ${excerpt(match)}`),
    ].join("\n"),
  )
}

export function formatReport(report: PatchReport) {
  const count = `${report.seams - report.failures.length} of ${report.seams} seams match`
  const failures = report.failures.map(({ why, reason }) => `\n  ✗ ${why}\n    ${reason.replaceAll("\n", "\n    ")}`)
  return `${failures.length > 0 ? "FAIL" : "ok  "} ${report.name}: ${count}${failures.join("")}`
}

function excerpt({ chunk, node }: Match) {
  const { start, end } = span(node)
  return `${chunk.name}:${start} ${chunk.source.slice(start, Math.min(end, start + 100)).replaceAll("\n", " ")}`
}
