// Runs in Bun, in the release's own version of it: `bun compile.ts <job.json>`.
import { readFileSync } from "node:fs"
import { extname, join } from "node:path"
import type { BunPlugin, Build } from "bun"
import type { HostModule } from "./host-modules"
import { link } from "./link"

export interface Job {
  /** The unpacked release. */
  readonly folder: string
  /** Our modules are resolved from here. */
  readonly project: string
  readonly root: string
  readonly entries: readonly string[]
  readonly texts: readonly string[]
  readonly hostModules: Readonly<Record<string, HostModule>>
  readonly execArgv: readonly string[]
  readonly flags: number
  readonly target: string
  /** The Bun executable that becomes the output's runtime. */
  readonly runtime: string
  readonly bytecode: boolean
  readonly out: string
}

const job: Job = JSON.parse(readFileSync(process.argv[2] ?? "", "utf8"))
const inRelease = (path: string) => path.startsWith(job.folder)

const plugin: BunPlugin = {
  name: "release",
  setup(build) {
    build.onResolve({ filter: /^(\/\$bunfs|B:\/~BUN)\/root\// }, ({ path }) => ({
      path: join(job.folder, path.slice(job.root.length)),
    }))
    build.onResolve({ filter: /^#/ }, ({ path, importer }) =>
      inRelease(importer) ? { path: Bun.resolveSync(path, job.project) } : undefined,
    )
    build.onLoad({ filter: /\.(m?js|tsx?)$/ }, async ({ path }) => {
      if (inRelease(path)) return undefined
      return { contents: link(await toJavaScript(path), job.hostModules, job.root), loader: "js" }
    })
  },
}

async function toJavaScript(path: string) {
  const source = readFileSync(path, "utf8")
  if (extname(path) === ".tsx") return compileSolid(source, path)
  if (extname(path) !== ".ts") return source
  return new Bun.Transpiler({ loader: "ts", target: "bun", trimUnusedImports: true }).transformSync(source)
}

// Solid's JSX is reactive only after Solid's own compiler. These are the settings that opencode uses for plugins.
async function compileSolid(source: string, filename: string) {
  const { transformAsync } = await import("@babel/core")
  const presets = [
    [require.resolve("babel-preset-solid"), { moduleName: "@opentui/solid", generate: "universal" }],
    [require.resolve("@babel/preset-typescript")],
  ]
  return (await transformAsync(source, { filename, presets, configFile: false, babelrc: false }))?.code ?? ""
}

const result = await Bun.build({
  entrypoints: job.entries.map((name) => join(job.folder, name)),
  root: job.folder,
  plugins: [plugin],
  format: "esm",
  splitting: true,
  minify: true,
  bytecode: job.bytecode,
  // The release's code names its assets by their full path.
  naming: { asset: "[name].[ext]" },
  loader: Object.fromEntries(job.texts.map((name) => [extname(name), "text"])),
  throw: false,
  compile: {
    target: job.target as Build.CompileTarget,
    executablePath: job.runtime,
    outfile: job.out,
    execArgv: [...job.execArgv],
    // Each of these bits turns one kind of automatic loading off.
    autoloadDotenv: !(job.flags & 1),
    autoloadBunfig: !(job.flags & 2),
    autoloadTsconfig: !(job.flags & 4),
    autoloadPackageJson: !(job.flags & 8),
  },
})

for (const log of result.logs.filter((each) => each.level === "error")) {
  console.error(log.position ? `${log.position.file}:${log.position.line}: ${log.message}` : log.message)
}
process.exitCode = result.success ? 0 : 1
