import type { PullRequest } from "#exporter/source"
import { readText } from "#exporter/text"

const SECTION = "### What does this PR do?"

/** Each is a folder with a source.ts and a PR.md, and needs no other. */
const names = ["plugin-session", "event-lineage"]

export const pullRequests: readonly PullRequest[] = await Promise.all(
  names.map(async (name) => {
    const source = new URL(`${name}/source.ts`, import.meta.url)
    const text = readText(new URL("PR.md", source))
    // The section opens with the problem, which is what the body of a commit is for.
    const [body] = text.split(SECTION)[1].trim().split("\n\n")
    return { name, body, ...(await import(source.href)).source }
  }),
)
