import ts from "typescript"
import { messageOf } from "#patcher/error"
import { dependency } from "./change"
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

  addModule(specifier: string) {
    try {
      this.bring(this.project.resolve(specifier)!)
    } catch (error) {
      this.problems.push(`${specifier}: ${messageOf(error)}`)
    }
  }

  has(ours: string) {
    return this.brought.has(ours)
  }

  edit(edit: Edit) {
    const reasons: string[] = []
    for (const file of [edit.file].flat()) {
      try {
        return this.change(file.startsWith("#") ? this.bring(this.project.resolve(file)!) : file, edit)
      } catch (error) {
        reasons.push(`${file}: ${messageOf(error)}`)
      }
    }
    this.problems.push([edit.why, ...reasons].join("\n    "))
  }

  /** Adds the unit tests whose modules are all in the draft by now. Gives those that stay out because they lack types. */
  addTests() {
    const { project } = this
    const able = project.tests().filter((test) => {
      const needed = project.closure(test).filter((path) => !project.isTest(path) && !project.original(path))
      return needed.length > 0 && needed.every((path) => this.has(path))
    })
    for (const test of able) if (project.layout.typedTests.includes(test)) this.bring(test)
    return able.filter((test) => !this.has(test))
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
    // Our unit tests use only what vitest and Bun's runner have in common.
    if (specifier === "vitest") return "bun:test"
    const ours = this.project.resolve(specifier, origin)
    return this.project.specifier(path, ours ? this.bring(ours, origin) : specifier)
  }

  /** Sees to it that the checkout has a file of ours, or the module that it describes, and says where. */
  private bring(ours: string, by?: string) {
    const original = this.project.original(ours)
    const path = original ?? this.project.copy(ours)
    if (!path) throw new Error(`${ours} has no place in the layout`)
    if (this.has(ours)) return path
    if (this.project.leftOut(ours))
      throw new Error(`${ours} is imported${by ? ` by ${by}` : ""}, but is not for ${this.project.upstream}`)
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
    this.addPackages(ours, path, this.project.isTest(ours) ? "devDependencies" : "dependencies")
    return path
  }

  /** Gives the checkout's package what a file of ours imports from that list of our own package.json. */
  private addPackages(ours: string, path: string, list: "dependencies" | "devDependencies") {
    const file = `${path.split("/", 2).join("/")}/package.json`
    for (const name of this.project.specifiers(ours)) {
      const version = this.project.manifest[list][name]
      if (version && name !== "vitest")
        this.edit({ why: `${path} uses ${name}`, file, change: dependency(list, name, version) })
      const types = version && this.project.manifest.devDependencies[`@types/${name}`]
      if (types)
        this.edit({ why: `${name} has no types`, file, change: dependency("devDependencies", `@types/${name}`, types) })
    }
  }
}

function rename(path: string, text: string, names: Readonly<Record<string, string>>) {
  if (!Object.keys(names).some((name) => text.includes(name))) return text
  const splices = descendants(parse(path, text))
    .filter((node) => ts.isQualifiedName(node) && node.getText() in names)
    .map((node) => replacement(node, names[node.getText()]))
  return splice(text, splices)
}
