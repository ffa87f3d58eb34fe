import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { project } from "#build/binary"
import { condaProgram } from "#lab/conda"
import { run } from "./command"

const folder = join(project, ".github", "workflows")

test("actionlint finds nothing wrong with the workflows or their scripts", async () => {
  const actionlint = condaProgram("actionlint")
  const args = ["-shellcheck", join(dirname(actionlint), "shellcheck"), ...readdirSync(folder)]
  expect(await run(actionlint, args, { cwd: folder })).toEqual({ code: 0, stdout: "", stderr: "" })
})

test("a release has a binary for each platform that the package installs on", () => {
  const { optionalDependencies } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"))
  const installed = Object.keys(optionalDependencies).flatMap((name) => name.match(/(?<=^@opencode\/cli-).+/) ?? [])
  const released = readFileSync(join(folder, "ci.yml"), "utf8").match(/(?<=\{ target: )[\w-]+/g)
  expect(released.toSorted()).toEqual(installed.toSorted())
})
