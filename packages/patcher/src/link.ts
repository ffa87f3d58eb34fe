import type { ImportDeclaration } from "estree"
import MagicString from "magic-string"
import { moduleName } from "./bundle"
import { Chunk, span } from "./chunk"
import type { Export, HostModule } from "./host-modules"

/** Points the imports of one of our modules, already plain JavaScript, at the release's own copies of packages. */
export function link(source: string, modules: Readonly<Record<string, HostModule>>, root: string) {
  const output = new MagicString(source)
  const bind = (target: Export, local: string) => `import { ${target.name} as ${local} } from "${root}${target.chunk}";`

  const rewrite = (specifier: ImportDeclaration["specifiers"][number], module: HostModule) => {
    const local = specifier.local.name
    if (specifier.type === "ImportNamespaceSpecifier")
      return "chunk" in module ? `import * as ${local} from "${root}${module.chunk}";` : bind(module.namespace, local)
    const name = specifier.type === "ImportSpecifier" ? moduleName(specifier.imported) : "default"
    if ("chunk" in module) return bind(module.reexports[name] ?? { chunk: module.chunk, name }, local)
    return `${bind(module.namespace, `__host_${local}`)} var ${local} = /* @__PURE__ */ (() => __host_${local}.${name})();`
  }

  for (const statement of new Chunk("", source).program.body) {
    const path = "source" in statement ? String(statement.source?.value) : ""
    const module = Object.hasOwn(modules, path) ? modules[path] : undefined
    if (!module) continue
    if (statement.type !== "ImportDeclaration")
      throw new Error(`"export ... from" cannot reach the release's copy of ${path}. Import it, then export it.`)
    output.remove(span(statement).start, span(statement).end)
    output.prepend(statement.specifiers.map((specifier) => rewrite(specifier, module)).join(" "))
  }
  return output.toString()
}
