import { existsSync, readFileSync } from "node:fs"
import type { PullRequest } from "#exporter/source"
import { series } from "./series"

const SECTION = "### What does this PR do?"

/** The patches that have a source.ts, in the order of the series. */
export const pullRequests: readonly PullRequest[] = await Promise.all(
  series
    .map(({ name }) => ({ name, source: new URL(`${name}/source.ts`, import.meta.url) }))
    .filter(({ source }) => existsSync(source))
    .map(async ({ name, source }) => {
      const text = readFileSync(new URL("PR.md", source), "utf8").replaceAll("\r\n", "\n")
      // The section opens with the problem, which is what the body of a commit is for.
      const [body] = text.split(SECTION)[1].trim().split("\n\n")
      return { name, body, ...(await import(source.href)).source }
    }),
)
