import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { BuildError } from "#patcher/error"
import type { Checkout } from "./checkout"
import { Draft } from "./draft"
import { formatEdit } from "./format"
import type { Project } from "./project"
import type { Source } from "./source"

export interface PullRequest extends Source {
  readonly name: string
  /** The body of its commit message. */
  readonly body: string
}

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
  const steps = stranger ? [] : plan(checkout, project, series)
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
      const diff = checkout.diff(parent, id, options.dryRun ? "--patch" : "--shortstat")
      commits.push({ request, id, diff, paths: [...files.keys()] })
      parent = id
    }
    if (!options.dryRun) checkout.createBranch(options.branch, parent)
    return commits
  } finally {
    rmSync(scratch, { recursive: true, force: true })
  }
}

function plan(checkout: Checkout, project: Project, series: readonly PullRequest[]) {
  const draft = new Draft(project, checkout.read)
  return series.map((request) => {
    const before = new Map(draft.files)
    request.edits.forEach((edit) => draft.edit(edit))
    draft.addTests()
    return {
      request,
      changed: [...draft.files].filter(([path, text]) => before.get(path) !== text),
      problems: draft.problems.splice(0).map((problem) => `${request.name}: ${problem}`),
    }
  })
}

function notOpencode(checkout: Checkout) {
  if (checkout.read("packages/core/package.json")?.includes('"name": "@opencode/core"')) return undefined
  return "This is not opencode v2: packages/core is not @opencode/core. Check out the v2 branch of anomalyco/opencode."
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
