import { spawn, type StdioOptions } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { ensureBuild, project, stockBinary } from "#build/binary"
import { ensurePlugin } from "#build/plugin"
import { ensureChromium } from "#lab/chromium"
import { helpIfAsked } from "./arguments"

const start = (stdio: StdioOptions, script: string, ...args: string[]) =>
  spawn(process.execPath, [join(project, "node_modules", script), ...args], { cwd: project, stdio })

/** Runs beside the build, so its output is printed in one piece when it ends. */
async function check(title: string, script: string, ...args: string[]) {
  const child = start("pipe", script, ...args)
  const output = Promise.all([child.stdout, child.stderr].flatMap((stream) => (stream ? text(stream) : [])))
  const [code] = await once(child, "close")
  console.error(`\n${title}\n${(await output).join("").trim() || "No errors."}`)
  return code === 0 ? [] : [title]
}

/** The tests that need no binary and no server. */
const UNITS = ["packages/api/", "patches/bridge/", "packages/clients/", "packages/supervisor/"]

const usage = `Usage: npm test -- [arguments of vitest, such as a file]
Builds, and runs the linter, the format check, the type check and the tests.
With --quick, as in \`npm run test:quick\`, it builds nothing and runs only the tests that need no server.
The browser tests need Chromium or Chrome: an installed one, or the one that LAB_CHROMIUM names. Run as root on
Debian with no arguments, this installs it.`

helpIfAsked(usage)
const quick = process.argv.includes("--quick")
const chosen = process.argv.slice(2).flatMap((argument) => (argument === "--quick" ? UNITS : argument))
if (chosen.length === 0) ensureChromium()
const checks = Promise.all([
  check("Lint", "oxlint/bin/oxlint", "--deny-warnings"),
  check("Format", "prettier/bin/prettier.cjs", "--check", "."),
  check("Types", "typescript/bin/tsc"),
  check("Types of the plugin on 2.3.0", "typescript/bin/tsc", "-p", "packages/supervisor/tsconfig.2.3.json"),
])
if (!quick) {
  await ensurePlugin()
  await ensureBuild()
  // Tests run it too, and each worker would download it for itself.
  stockBinary()
}
const failed = (await checks).flat()
const [code] = await once(start("inherit", "vitest/vitest.mjs", "run", ...chosen), "close")
if (code !== 0) failed.push("Tests")

if (failed.length > 0) {
  console.error(`\nFailed: ${failed.join(", ")}`)
  process.exitCode = 1
}
