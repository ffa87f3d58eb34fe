import { readFileSync } from "node:fs"

/** Solid's JSX is reactive only after Solid's own compiler. */
export async function compileSolid(filename: string, options: { generate: string; moduleName?: string }) {
  const { transformAsync } = await import("@babel/core")
  const presets = [[require.resolve("babel-preset-solid"), options], [require.resolve("@babel/preset-typescript")]]
  const settings = { filename, presets, configFile: false, babelrc: false }
  return (await transformAsync(readFileSync(filename, "utf8"), settings))?.code ?? ""
}
