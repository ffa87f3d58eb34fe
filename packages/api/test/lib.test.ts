import { readdirSync, readFileSync } from "node:fs"
import ts from "typescript"
import { expect, test } from "vitest"

const source = new URL("../src/", import.meta.url)
const compilerOptions = { module: ts.ModuleKind.ESNext, target: ts.ScriptTarget.ES2022, removeComments: true }

/** The supervisor and the clients share these modules, which the package does not export. */
const INTERNAL = ["advice.ts", "escape.ts"]
const exported = readdirSync(source).filter((name) => !INTERNAL.includes(name))

// Node loads no TypeScript from a package, and an install may not run our scripts, so the JavaScript is committed.
test.each(exported)("the JavaScript that the package exports is that of %s", async (name) => {
  const { outputText } = ts.transpileModule(readFileSync(new URL(name, source), "utf8"), { compilerOptions })
  const header = `// Generated from ../src/${name} by \`npx vitest run packages/api --update\`.\n`
  await expect(header + outputText).toMatchFileSnapshot(`../lib/${name.replace(/\.ts$/, ".js")}`)
})
