import { expect, test } from "vitest"
import { Checkout } from "#exporter/checkout"
import { exportSeries } from "#exporter/export"
import { pullRequests, withNeeds } from "#patches/pull-requests"
import { scratch } from "../command"
import { fixture, git, project, typecheck } from "./fixture"

const parent = scratch()

test.each(pullRequests.map(({ name }) => name))(
  "%s stands alone or with those that it names, is small, and is in upstream's manner",
  async (name) => {
    const folder = await fixture(parent)
    const commits = await exportSeries(new Checkout(folder), project, withNeeds(name), { branch: name })
    const { request, size, diff, paths } = commits.at(-1)

    expect(size.added).toBeLessThanOrEqual(400)
    const row = project.read("docs/contributing/upstream.md").match(new RegExp(`^\\| \`${name}\`.*`, "m"))[0]
    expect(row).toMatch(new RegExp(` ${size.added} \\|$`))
    for (const needed of request.needs ?? []) expect(row).toContain(needed)
    expect(paths.filter((path) => path.endsWith(".test.ts"))).toHaveLength(1)
    expect(diff.match(/^\+.*/gm).join("\n")).not.toMatch(
      /\.listen\(|Object\.assign|Reflect\.|\$client|@ts-|Layer\.(suspend|succeed|mock)|[:<] ?any\b/,
    )

    git(folder, "switch", name)
    const code = paths.filter((path) => path.endsWith(".ts"))
    expect(await typecheck(folder, code)).toMatchObject({ code: 0, stdout: "" })
  },
)
