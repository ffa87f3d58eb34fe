// Runs in Bun: `bun browser.ts <module>` prints that module's bundle for a browser, as `{ script, style }`.
import { compileSolid } from "./solid"

const { outputs } = await Bun.build({
  entrypoints: process.argv.slice(2),
  target: "browser",
  minify: true,
  // Otherwise Bun takes Solid's build for development.
  define: { "process.env.NODE_ENV": '"production"' },
  plugins: [
    {
      name: "solid",
      setup: (build) =>
        void build.onLoad({ filter: /\.tsx$/ }, async ({ path }) => ({
          contents: await compileSolid(path, { generate: "dom" }),
          loader: "js",
        })),
    },
  ],
})

const text = (extension: string) => outputs.find((output) => output.path.endsWith(extension))?.text() ?? ""
const bundle = { script: await text(".js"), style: await text(".css") }
if (/<\/(script|style)|<!--/i.test(bundle.script + bundle.style))
  throw new Error("The bundle has a text that would end the element which holds it.")
await Bun.write(Bun.stdout, JSON.stringify(bundle))
