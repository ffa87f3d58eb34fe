import { readdirSync, readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { project } from "#build/binary"
import { condaProgram } from "#lab/conda"
import { platformName, platforms } from "#patcher/platform"
import { run } from "./command"

const folder = join(project, ".github", "workflows")

test("actionlint finds nothing wrong with the workflows or their scripts", async () => {
  const actionlint = condaProgram("actionlint")
  const args = ["-shellcheck", join(dirname(actionlint), "shellcheck"), ...readdirSync(folder)]
  expect(await run(actionlint, args, { cwd: folder })).toEqual({ code: 0, stdout: "", stderr: "" })
})

test("a release has a binary for each system and processor that opencode has one for", () => {
  const official = platforms.filter(({ musl, baseline }) => !musl && !baseline).map(platformName)
  const released = readFileSync(join(folder, "ci.yml"), "utf8").match(/(?<=\{ target: )[\w-]+/g)
  expect(released.toSorted()).toEqual(official.toSorted())
})
