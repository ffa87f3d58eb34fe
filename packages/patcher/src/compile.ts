// Runs in Bun, in the release's own version of it: `bun compile.ts <job.json>`.
import { readFileSync } from "node:fs"
import { dirname, extname, join } from "node:path"
import type { BunPlugin, Build } from "bun"
import type { HostModule } from "./host-modules"
import { link } from "./link"
import { forBrowser } from "./script"
import { compileSolid, TERMINAL } from "./solid"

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
    build.onResolve({ filter: /\?browser$/ }, ({ path, importer }) => ({
      path: join(dirname(importer), path),
      namespace: "browser",
    }))
    build.onLoad({ filter: /\?browser$/, namespace: "browser" }, async ({ path }) => ({
      contents: JSON.stringify(await forBrowser(path.replace(/\?browser$/, ""))),
      loader: "json",
    }))
    build.onLoad({ filter: /\.(m?js|tsx?)$/ }, async ({ path }) => {
      if (inRelease(path)) return undefined
      return { contents: link(await toJavaScript(path), job.hostModules, job.root), loader: "js" }
    })
  },
}

async function toJavaScript(path: string) {
  if (extname(path) === ".tsx") return compileSolid(path, TERMINAL)
  const source = readFileSync(path, "utf8")
  if (extname(path) !== ".ts") return source
  return new Bun.Transpiler({ loader: "ts", target: "bun", trimUnusedImports: true }).transformSync(source)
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
