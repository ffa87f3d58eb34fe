import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { Draft } from "./draft"
import type { Project } from "./project"
import type { PullRequest } from "./source"
import { readText } from "./text"

/** What each pull request changes in a checkout, and what stands in its way. */
export function plan(read: (path: string) => string | undefined, project: Project, series: readonly PullRequest[]) {
  const draft = new Draft(project, read)
  return series.map((request) => {
    const before = new Map(draft.files)
    for (const edit of request.edits) draft.edit(edit)
    for (const [path, text] of filesIn(fileURLToPath(request.files))) draft.add(path, text)
    return {
      request,
      changed: [...draft.files].filter(([path, text]) => before.get(path) !== text),
      problems: draft.problems.splice(0).map((problem) => `${request.name}: ${problem}`),
    }
  })
}

function filesIn(folder: string) {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => [path.replaceAll("\\", "/"), readText(join(folder, path))])
}
