// Module hooks with which Node 20 runs our TypeScript. They use the bundler's own compiler: tsx would bring esbuild,
// whose install script npm warns of.
import { existsSync, readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { transformSync } from "rolldown/utils"

/** Our modules name each other as `./name`, `./name.js` or `./folder`. */
export function resolve(specifier, context, next) {
  if (!specifier.startsWith(".") || !context.parentURL?.endsWith(".ts")) return next(specifier, context)
  const files = [specifier.replace(/(\.js)?$/, ".ts"), `${specifier}/index.ts`]
  return next(files.find((file) => existsSync(new URL(file, context.parentURL))) ?? specifier, context)
}

export function load(url, context, next) {
  if (!url.endsWith(".ts")) return next(url, context)
  const file = fileURLToPath(url)
  const { code, map, errors } = transformSync(file, readFileSync(file, "utf8"), { tsconfig: false, sourcemap: true })
  if (errors.length > 0) throw new SyntaxError(errors[0].message)
  const inline = `//# sourceMappingURL=data:application/json;base64,${Buffer.from(JSON.stringify(map)).toString("base64")}`
  return { format: "module", source: `${code}\n${inline}`, shortCircuit: true }
}
