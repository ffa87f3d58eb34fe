import ts from "typescript"
import { messageOf } from "#patcher/error"
import { mapSpecifiers } from "./imports"
import { settleNames } from "./names"
import type { Project } from "./project"
import type { Edit } from "./source"
import { descendants, parse, replacement, splice } from "./syntax"

/** The checkout's files as they will be, in memory. What goes wrong is collected, so that one run names every cause. */
export class Draft {
  /** By their path in the checkout. */
  readonly files = new Map<string, string>()
  readonly problems: string[] = []
  private readonly brought = new Set<string>()

  constructor(
    private readonly project: Project,
    private readonly committed: (path: string) => string | undefined,
  ) {}

  read(path: string) {
    return this.files.get(path) ?? this.committed(path)
  }

  /** Adds a file that was written for the checkout. */
  add(path: string, text: string) {
    if (this.read(path) !== undefined) this.problems.push(`${path} exists already, and ours would overwrite it`)
    this.files.set(path, text)
  }

  edit(edit: Edit) {
    const reasons: string[] = []
    for (const file of [edit.file].flat()) {
      try {
        return this.change(file, edit)
      } catch (error) {
        reasons.push(`${file}: ${messageOf(error)}`)
      }
    }
    this.problems.push([edit.why, ...reasons].join("\n    "))
  }

  private change(path: string, edit: Edit) {
    const before = this.read(path)
    if (before === undefined) throw new Error("there is no such file")
    const after = edit.change(before, path)
    this.files.set(path, /\.tsx?$/.test(path) ? this.settle(path, before, after, edit.imports) : after)
  }

  private settle(path: string, before: string, after: string, imports?: Edit["imports"]) {
    return settleNames(path, before, after, (name) => {
      const statement = this.project.importOf(name, imports)
      return statement && mapSpecifiers(path, statement, (specifier) => this.link(specifier, path))
    })
  }

  /** What a specifier of ours becomes in a file of the checkout. The module that it names is brought along. */
  private link(specifier: string, path: string, origin?: string) {
    const ours = this.project.resolve(specifier, origin)
    return this.project.specifier(path, ours ? this.bring(ours) : specifier)
  }

  /** Sees to it that the checkout has a file of ours, or the module that it describes, and says where. */
  private bring(ours: string) {
    const original = this.project.layout.described[ours]
    const path = original ?? this.project.layout.copied[ours]
    if (!path) throw new Error(`${ours} has no place in the layout. Add it to patches/layout.ts.`)
    if (this.brought.has(ours)) return path
    this.brought.add(ours)
    const exists = this.committed(path) !== undefined
    if (original && !exists && path.startsWith("packages/"))
      this.problems.push(`Our modules import ${path}, which is gone`)
    if (original) return path
    if (exists) this.problems.push(`${path} exists already, and ours would overwrite it`)

    const linked = mapSpecifiers(path, this.project.read(ours), (specifier) => this.link(specifier, path, ours))
    const renamed = rename(path, linked, this.project.layout.renamed)
    const text = renamed === linked ? linked : this.settle(path, linked, renamed)
    this.files.set(path, text)
    return path
  }
}

function rename(path: string, text: string, names: Readonly<Record<string, string>>) {
  if (!Object.keys(names).some((name) => text.includes(name))) return text
  const splices = descendants(parse(path, text))
    .filter((node) => ts.isQualifiedName(node) && node.getText() in names)
    .map((node) => replacement(node, names[node.getText()]))
  return splice(text, splices)
}
