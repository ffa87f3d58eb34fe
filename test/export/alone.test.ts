import { describe, expect, test } from "vitest"
import { Checkout } from "#exporter/checkout"
import { exportSeries } from "#exporter/export"
import { pullRequests } from "#patches/pull-requests"
import { scratch } from "../command"
import { fixture, git, project, releases, typecheck } from "./fixture"

const parent = scratch()

describe.each(releases)("with the packages of %s", (release) => {
  test.each(["plugin-session", "event-lineage"])(
    "%s stands alone, is small, and is in upstream's manner",
    async (name) => {
      const folder = await fixture(parent)
      const request = pullRequests.find((each) => each.name === name)
      const [{ size, diff, paths }] = await exportSeries(new Checkout(folder), project, [request], { branch: name })

      expect(size.added).toBeLessThanOrEqual(400)
      expect(paths.filter((path) => path.endsWith(".test.ts"))).toHaveLength(1)
      const added = diff.match(/^\+.*/gm).join("\n")
      expect(added).toContain('from "drizzle-orm"')
      expect(added).not.toMatch(
        /\.listen\(|Object\.assign|Reflect\.|\$client|@ts-|Layer\.(suspend|succeed|mock)|\bany\b[,;)>]/,
      )

      git(folder, "switch", name)
      const code = paths.filter((path) => path.endsWith(".ts"))
      expect(await typecheck(folder, release, code)).toMatchObject({ code: 0, stdout: "" })
    },
  )
})
