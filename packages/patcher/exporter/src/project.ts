import { join, posix } from "node:path"
import { importedNames, namespaceOf } from "./imports"
import type { Layout } from "./source"
import { parse } from "./syntax"
import { readText } from "./text"

const EXTENSION = /\.(ts|js)$/

/** Our own files: which of them a name or a specifier means, and how a checkout would import it. */
export class Project {
  private readonly aliases: Record<string, string>

  constructor(
    private readonly root: string,
    readonly layout: Layout,
  ) {
    this.aliases = JSON.parse(this.read("package.json")).imports
  }

  read(path: string) {
    return readText(join(this.root, path))
  }

  /** The statement that imports a name, as a file at the root of this project would write it. */
  importOf(name: string, first: readonly string[] = []) {
    const listed = [...first, ...this.layout.imports].find((each) => importedNames(each).includes(name))
    if (listed) return listed
    const module = Object.keys({ ...this.layout.copied, ...this.layout.described }).find(
      (path) => namespaceOf(parse(path, this.read(path))) === name,
    )
    return module && `import { ${name} } from "./${module}"`
  }

  /** The file of ours that a specifier names. A package has none. */
  resolve(specifier: string, from = "") {
    const alias = Object.keys(this.aliases).find((each) => specifier.startsWith(each.slice(0, -1)))
    if (alias) return posix.normalize(this.aliases[alias].replace("*", specifier.slice(alias.length - 1)))
    if (!specifier.startsWith(".")) return undefined
    return `${posix.join(posix.dirname(from), specifier).replace(EXTENSION, "")}.ts`
  }

  /** How one file of the checkout imports another: by its path within a package, and else by the package's name. */
  specifier(from: string, to: string) {
    const [, name, inside] = to.match(/^packages\/([^/]+)\/(?:src\/)?(.*)/) ?? []
    if (!name) return to
    if (!from.startsWith(`packages/${name}/`)) return `@opencode/${name}/${inside.replace(EXTENSION, "")}`
    const path = posix.relative(posix.dirname(from), to)
    return (path.startsWith("../") ? path : `./${path}`).replace(EXTENSION, ".js")
  }
}
