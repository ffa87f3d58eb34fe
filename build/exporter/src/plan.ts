import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { Draft } from "./draft"
import type { Project } from "./project"
import type { Only, PullRequest } from "./source"
import { readText } from "./text"

/** What each pull request changes in a checkout, what this upstream does without, and the tests that stay here. */
export function plan(read: (path: string) => string | undefined, project: Project, series: readonly PullRequest[]) {
  const draft = new Draft(project, read)
  const fits = ({ only }: { only?: Only }) => !only || only.on === project.upstream
  const reason = (what: string, { only }: { only?: Only }) => (only?.because ? [{ what, because: only.because }] : [])

  const steps = series.filter(fits).map((request) => {
    const before = new Map(draft.files)
    request.modules?.forEach((name) => draft.addModule(name))
    request.edits.filter(fits).forEach((edit) => draft.edit(edit))
    for (const [path, text] of request.files ? filesIn(fileURLToPath(request.files)) : []) draft.add(path, text)
    return {
      request,
      untyped: draft.addTests(),
      changed: [...draft.files].filter(([path, text]) => before.get(path) !== text),
      problems: draft.problems.splice(0).map((problem) => `${request.name}: ${problem}`),
    }
  })

  const requests = series.flatMap((request) =>
    fits(request)
      ? request.edits.filter((edit) => !fits(edit)).flatMap((edit) => reason(`${request.name}: ${edit.why}`, edit))
      : reason(`${request.name}, the whole pull request`, request),
  )
  // A pull request that stands alone uses none of these modules, so its export does not list them as left out.
  const modules = Object.entries(project.layout.only)
    .filter(([, only]) => !fits({ only }) && series.some((request) => !request.standsAlone))
    .flatMap(([path, only]) => reason(path, { only }))
  return { steps, leftOut: [...requests, ...modules], untyped: steps.at(-1)?.untyped ?? [] }
}

function filesIn(folder: string) {
  return readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((path) => statSync(join(folder, path)).isFile())
    .map((path) => [path.replaceAll("\\", "/"), readText(join(folder, path))])
}
