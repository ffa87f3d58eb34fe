import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { project } from "#build/binary"

export const read = (file) => readFileSync(join(project, file), "utf8")

const lib = readdirSync(join(project, "packages/api/lib")).map((name) => `packages/api/lib/${name}`)

/** The lab's `files` that let its plugins import this package. There is no `effect`, since opencode lends its own. */
export const packageFiles = Object.fromEntries(
  ["package.json", ...lib].map((file) => [`.opencode/node_modules/opencode-supervise/${file}`, read(file)]),
)
