import { readFileSync } from "node:fs"
import { createRequire } from "node:module"

/** These are the settings that opencode uses for its TUI and for plugins. */
export const TERMINAL = { moduleName: "@opentui/solid", generate: "universal" }
export const BROWSER = { generate: "dom" }

/** Solid's JSX is reactive only after Solid's own compiler. */
export async function compileSolid(filename: string, options: { generate: string; moduleName?: string }) {
  const { transformAsync } = await import("@babel/core")
  const { resolve } = createRequire(import.meta.url)
  const presets = [[resolve("babel-preset-solid"), options], [resolve("@babel/preset-typescript")]]
  const settings = { filename, presets, configFile: false, babelrc: false }
  return (await transformAsync(readFileSync(filename, "utf8"), settings))?.code ?? ""
}
