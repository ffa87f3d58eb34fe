import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { BuildError } from "#patcher/error"
import type { Checkout } from "./checkout"
import { formatEdit } from "./format"
import { plan } from "./plan"
import type { Project } from "./project"
import type { PullRequest } from "./source"

export interface Options {
  readonly branch: string
  /** Checks everything and gives the diffs, but writes nothing to the repository. */
  readonly dryRun?: boolean
}

/** Makes a branch with one commit for each pull request, or throws an error that names everything in the way. */
export async function exportSeries(
  checkout: Checkout,
  project: Project,
  series: readonly PullRequest[],
  options: Options,
) {
  const stranger = notOpencode(checkout)
  const steps = plan(checkout.read, project, stranger ? [] : series)
  const problems = [stranger ?? [], obstacles(checkout, options), ...steps.map((step) => step.problems)].flat()
  if (problems.length > 0)
    throw new BuildError(
      `Nothing was exported to ${checkout.root}:\n${problems.map((each) => `  ✗ ${each}`).join("\n")}`,
    )

  const scratch = mkdtempSync(join(tmpdir(), "opencode-export-"))
  try {
    if (options.dryRun) checkout.divertObjects(scratch)
    const commits = []
    let parent = checkout.head
    for (const { request, changed } of steps) {
      const files = new Map<string, string>()
      for (const [path, text] of changed) files.set(path, await formatEdit(path, checkout.read(path), text, scratch))
      const tree = checkout.tree(parent, files, scratch)
      const id = options.dryRun ? tree : checkout.commit(tree, parent, `${request.title}\n\n${request.body}\n`)
      const size = sizeOf(checkout.diff(parent, id, "--numstat"))
      commits.push({ request, id, diff: checkout.diff(parent, id, "--patch"), size, paths: [...files.keys()] })
      parent = id
    }
    if (!options.dryRun) checkout.createBranch(options.branch, parent)
    return commits
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}

/** The lines that a commit adds and removes outside of tests, and those that it adds to tests. */
function sizeOf(numstat: string) {
  const rows = numstat
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split("\t"))
  const total = (column: number, tests: boolean) =>
    rows.filter((row) => row[2].includes("/test/") === tests).reduce((sum, row) => sum + Number(row[column]), 0)
  return { added: total(0, false), removed: total(1, false), tests: total(0, true) }
}

function notOpencode(checkout: Checkout) {
  if (checkout.read("packages/core/package.json")?.includes('"name": "@opencode/core"')) return undefined
  return "This is not opencode v2: packages/core is not @opencode/core. Check out the dev branch of anomalyco/opencode."
}

function obstacles(checkout: Checkout, { branch, dryRun }: Options) {
  const changed = checkout.changedFiles()
  const shown = changed.slice(0, 5).join(", ") + (changed.length > 5 ? ` and ${changed.length - 5} more` : "")
  const existing = checkout.branchInTheWay(branch)
  return [
    changed.length > 0 && `The working tree has changes: ${shown}. Commit or stash them.`,
    !checkout.isBranchName(branch) && `"${branch}" is not a valid branch name. Give --branch another.`,
    existing !== undefined && `The branch ${existing} exists already. Delete it, or give --branch another name.`,
    !dryRun &&
      !checkout.knowsAuthor() &&
      "git does not know who you are. Set user.name and user.email with git config.",
  ].filter((problem) => typeof problem === "string")
}
