import type { PullRequest } from "#exporter/source"
import { readText } from "#exporter/text"

const SECTION = "### What does this PR do?"

/** Each is a folder with a source.ts and a PR.md. One comes after those that it needs. */
const names = ["plugin-session", "child-fork", "session-status", "event-lineage", "subagent-tools"]

export const pullRequests: readonly PullRequest[] = await Promise.all(
  names.map(async (name) => {
    const source = new URL(`${name}/source.ts`, import.meta.url)
    const text = readText(new URL("PR.md", source))
    // The section opens with the problem, which is what the body of a commit is for.
    const [body] = text.split(SECTION)[1].trim().split("\n\n")
    return { name, body, ...(await import(source.href)).source }
  }),
)

/** A pull request and those that it needs, in order. There is none for an unknown name. */
export function withNeeds(name: string) {
  const needs = pullRequests.find((each) => each.name === name)?.needs ?? []
  return pullRequests.filter((each) => each.name === name || needs.includes(each.name))
}
