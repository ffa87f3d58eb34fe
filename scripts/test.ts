import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { ensureBuild, project } from "#binary/index"
import { helpIfAsked } from "./arguments"

function passes(title: string, script: string, ...args: string[]) {
  console.error(`\n${title}`)
  const path = join(project, "node_modules", script)
  return spawnSync(process.execPath, [path, ...args], { cwd: project, stdio: "inherit" }).status === 0
}

const usage = `Usage: npm test -- [arguments of vitest, such as a file]
Builds, then runs the linter, the format check, the type check and the tests.`

helpIfAsked(usage)
await ensureBuild()
const failed = Object.entries({
  lint: passes("Lint", "oxlint/bin/oxlint", "--deny-warnings"),
  format: passes("Format", "prettier/bin/prettier.cjs", "--check", "."),
  types: passes("Types", "typescript/bin/tsc"),
  tests: passes("Tests", "vitest/vitest.mjs", "run", ...process.argv.slice(2)),
}).flatMap(([name, ok]) => (ok ? [] : [name]))

if (failed.length > 0) {
  console.error(`\nFailed: ${failed.join(", ")}`)
  process.exitCode = 1
}
