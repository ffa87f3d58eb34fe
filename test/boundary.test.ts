import { spawnSync } from "node:child_process"
import fs from "node:fs"
import os from "node:os"
import path from "node:path"
import { expect, onTestFinished, test } from "vitest"

const PRIVATE = [
  "effect/sql/SqlClient",
  "@effect/sql-sqlite-bun",
  "drizzle-orm",
  "drizzle-orm/sqlite-core",
  "bun:sqlite",
  "node:sqlite",
  "@opencode/core/database/database",
  "@opencode/util/effect/layer-node",
  "@opencode/server",
  "#host/bus",
  "../../clients/view/src/draft.js",
  "../../../patches/edits.js",
]
const PUBLIC = ["effect", "@opencode/ai", "@opencode/plugin/effect/plugin", "@opencode/schema/session", "#api/powers"]

test("the linter lets the supervisor import what opencode publishes, and nothing private", () => {
  const cwd = fs.mkdtempSync(path.join(os.tmpdir(), "opencode-boundary-"))
  onTestFinished(() => fs.rmSync(cwd, { recursive: true }))
  const names = [...PRIVATE, ...PUBLIC]
  fs.cpSync(".oxlintrc.json", path.join(cwd, ".oxlintrc.json"))
  fs.mkdirSync(path.join(cwd, "packages/supervisor/src"), { recursive: true })
  fs.writeFileSync(path.join(cwd, "packages/supervisor/src/a.ts"), names.map((name) => `import "${name}"`).join("\n"))

  const linter = path.resolve("node_modules/oxlint/bin/oxlint")
  const { stdout } = spawnSync(process.execPath, [linter, "--format", "unix"], { cwd, encoding: "utf8" })
  expect(names.filter((name) => stdout.includes(`'${name}' import is restricted`))).toEqual(PRIVATE)
})
