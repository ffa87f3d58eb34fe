import { existsSync, readdirSync } from "node:fs"
import { join, posix } from "node:path"
import { importedNames, namespaceOf, specifiers } from "./imports"
import type { Layout, Upstream } from "./source"
import { parse } from "./syntax"
import { readText } from "./text"

const EXTENSION = /\.(tsx?|js)$/

const TWIN = /\.\d+\.\d+\.\d+\.tsx?$/

/**
 * Our own files: what each imports, and where it belongs in a checkout. For an upstream, a file such as `jobs.2.3.0.ts`
 * is read in place of `jobs.ts`.
 */
export class Project {
  readonly manifest: Record<"imports" | "dependencies" | "devDependencies", Record<string, string>>
  private readonly imported = new Map<string, string[]>()
  private modules?: readonly { specifier: string; path: string; text: string }[]

  constructor(
    private readonly root: string,
    readonly layout: Layout,
    readonly upstream?: Upstream,
  ) {
    this.manifest = JSON.parse(this.read("package.json"))
  }

  on(upstream: Upstream) {
    return new Project(this.root, this.layout, upstream)
  }

  read(path: string) {
    return readText(this.locate(path)!)
  }

  /** Why this upstream does not get a module. */
  leftOut(path: string) {
    return Object.entries(this.layout.only).find(
      ([start, { on }]) => path.startsWith(start) && on !== this.upstream,
    )?.[1].because
  }

  tests() {
    return this.layout.tests.flatMap((folder) => this.files(folder)).filter((path) => /\.test\.tsx?$/.test(path))
  }

  isTest(path: string) {
    return this.layout.tests.some((folder) => path.startsWith(`${folder}/`))
  }

  /** The statement that imports a name, as our own code would write it. */
  importOf(name: string, first: readonly string[] = []) {
    const listed = [...first, ...this.layout.imports].find(
      (each) => each.includes(name) && importedNames(each).includes(name),
    )
    if (listed) return listed
    // Parsing is slow, so only a module whose text has the name is parsed.
    const module = this.placed().find(
      ({ path, text }) => text.includes(`* as ${name} `) && namespaceOf(parse(path, text)) === name,
    )
    return module && `import { ${name} } from "${module.specifier}"`
  }

  /** The file of ours that a specifier names. A package has none. */
  resolve(specifier: string, from = "") {
    const alias = Object.keys(this.manifest.imports).find((each) => specifier.startsWith(each.slice(0, -1)))
    if (!alias && !specifier.startsWith(".")) return undefined
    const path = alias
      ? posix.normalize(this.manifest.imports[alias].replace("*", specifier.slice(alias.length - 1)))
      : posix.join(posix.dirname(from), specifier)
    const found = [".ts", ".tsx"]
      .map((extension) => path.replace(EXTENSION, "") + extension)
      .find((each) => this.locate(each))
    if (found) return found
    throw new Error(`${specifier} is not a module of this project`)
  }

  /** A file and all of ours that it imports, however indirectly, but not through one that only describes upstream. */
  closure(path: string) {
    const found = new Set([path])
    for (const each of found)
      if (!this.original(each))
        for (const specifier of this.specifiers(each)) found.add(this.resolve(specifier, each) ?? each)
    return [...found]
  }

  specifiers(path: string) {
    const all = this.imported.get(path) ?? specifiers(parse(path, this.read(path))).map((each) => each.text)
    this.imported.set(path, all)
    return all
  }

  /** Where a file is copied to. */
  copy(path: string) {
    return place(this.layout.copied, path)
  }

  /** What a file describes: a path in the checkout, or a package. */
  original(path: string) {
    return place(this.layout.described, path)
  }

  /** How one file of the checkout imports another: by its path within a package, and else by the package's name. */
  specifier(from: string, to: string) {
    const [, name, inside] = to.match(/^packages\/([^/]+)\/(?:src\/)?(.*)/) ?? []
    if (!name) return to
    if (!from.startsWith(`packages/${name}/`)) return `@opencode/${name}/${inside.replace(EXTENSION, "")}`
    const path = posix.relative(posix.dirname(from), to)
    return (path.startsWith("../") ? path : `./${path}`).replace(EXTENSION, ".js")
  }

  files(folder: string) {
    if (!existsSync(join(this.root, folder))) return []
    const paths = readdirSync(join(this.root, folder), { recursive: true, encoding: "utf8" })
      .map((path) => posix.join(folder, path.replaceAll("\\", "/")).replace(`.${this.upstream}.`, "."))
      .filter((path) => EXTENSION.test(path) && !TWIN.test(path))
    return [...new Set(paths)].sort()
  }

  /** The modules that have a place in a checkout, each with the `#package/file` that names it here. */
  private placed() {
    return (this.modules ??= Object.entries(this.manifest.imports).flatMap(([alias, target]) => {
      const folder = posix.dirname(target)
      return this.files(folder)
        .filter((path) => this.copy(path) ?? this.original(path))
        .map((path) => ({
          specifier: alias.replace("*", posix.relative(folder, path).replace(EXTENSION, "")),
          path,
          text: this.read(path),
        }))
    }))
  }

  private locate(path: string) {
    return [path.replace(EXTENSION, `.${this.upstream}.$1`), path].map((each) => join(this.root, each)).find(existsSync)
  }
}

function place(table: Readonly<Record<string, string>>, path: string) {
  const [start] = Object.keys(table)
    .filter((each) => path.startsWith(each))
    .sort((a, b) => b.length - a.length)
  return start ? table[start] + path.slice(start.length) : undefined
}
