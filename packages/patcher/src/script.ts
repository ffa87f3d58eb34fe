// Bundles a module with all that it imports into one script. It runs in Node, and in Bun during the binary's build.
import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { build, type BuildOptions, type Plugin } from "rolldown"
import { BuildError, messageOf } from "./error"
import { BROWSER, compileSolid, TERMINAL } from "./solid"

const solid = (options: Parameters<typeof compileSolid>[1]): Plugin => ({
  name: "solid",
  load: {
    filter: { id: /\.tsx$/ },
    handler: async (id) => ({ code: await compileSolid(id, options), moduleType: "js" }),
  },
})

/** `import bundle from "./main.tsx?browser"` gives what `forBrowser` makes of that module. */
const pages: Plugin = {
  name: "pages",
  resolveId: { filter: { id: /\?browser$/ }, handler: (id, importer = "") => join(dirname(importer), id) },
  load: {
    filter: { id: /\?browser$/ },
    handler: async (id) => ({
      code: JSON.stringify(await forBrowser(id.split("?browser")[0] ?? "")),
      moduleType: "json",
    }),
  },
}

async function bundle(input: string, options: BuildOptions) {
  const { output } = await build({
    ...options,
    input,
    // The result must not depend on the folder that the user is in.
    cwd: dirname(input),
    tsconfig: false,
    write: false,
    checks: { bundlerTimings: false },
    output: { format: "esm", codeSplitting: false, comments: { jsdoc: false }, ...options.output },
    // An import that leads nowhere would otherwise be left for the host to fail on.
    onLog: (level, log, report) => report(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
  }).catch((error) => {
    throw new BuildError(`${input} could not be bundled:\n${messageOf(error)}`)
  })
  return output[0].code
}

/** For Node, or for the Bun inside opencode. */
export const forRuntime = (input: string, options: BuildOptions) =>
  bundle(input, { platform: "node", ...options, plugins: [solid(TERMINAL), pages, options.plugins] })

/** A script and its style sheets, each fit to stand inside an element of a page. */
export async function forBrowser(input: string) {
  const sheets: string[] = []
  const styles: Plugin = {
    name: "styles",
    load: {
      filter: { id: /\.css$/ },
      handler: () => ({ code: "", moduleType: "js", moduleSideEffects: "no-treeshake" }),
    },
    renderChunk: (_, chunk) => void sheets.push(...chunk.moduleIds.filter((id) => id.endsWith(".css"))),
  }
  const script = await bundle(input, {
    platform: "browser",
    plugins: [solid(BROWSER), styles],
    output: { minify: true },
  })
  const style = sheets.map((sheet) => readFileSync(sheet, "utf8")).join("")
  if (/<\/(script|style)|<!--/i.test(script + style))
    throw new BuildError(`The bundle of ${input} has a text that would end the element which holds it.`)
  return { script, style }
}
