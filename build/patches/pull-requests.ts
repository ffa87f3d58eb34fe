import type { PullRequest } from "#exporter/source"
import { readText } from "#exporter/text"

const SECTION = "### What does this PR do?"

/**
 * Each is a folder with a source.ts and a PR.md. The first two stand alone. The rest are a stack behind one flag, in which
 * a patch of the binary is split so that each part can be reviewed.
 */
const names = [
  "plugin-session",
  "event-lineage",
  "subagent-settings",
  "subagent-machine",
  "subagent-registry",
  "subagent-store",
  "subagent-adapter",
  "subagent-state",
  "subagent-drafts",
  "subagent-tasks",
  "subagent-readers",
  "subagent-notices",
  "subagent-control",
  "reading-tools",
  "supervise-tools",
  "subagent-alerts",
]

export const pullRequests: readonly PullRequest[] = await Promise.all(
  names.map(async (name) => {
    const source = new URL(`${name}/source.ts`, import.meta.url)
    const text = readText(new URL("PR.md", source))
    // The section opens with the problem, which is what the body of a commit is for.
    const [body] = text.split(SECTION)[1].trim().split("\n\n")
    return { name, body, ...(await import(source.href)).source }
  }),
)
