export * as ChangesWords from "./words.js"

import type { Subagent } from "#api/subagent"
import { SubagentText } from "../text.js"

/** A result names this many files. */
const LISTED = 20

function line(file: Subagent.ChangedFile): string {
  const size = file.tooLarge ? "too large to undo" : file.binary ? "binary" : `+${file.added} -${file.removed}`
  const facts = [
    file.status !== "modified" && file.status,
    size,
    file.partly && "partly applied",
    file.also && `also changed by ${file.also.slice(0, 3).join(", ")}`,
  ]
  return `${SubagentText.quote(file.path, 200)} (${facts.filter(Boolean).join(", ")})`
}

/** A child's changed files for its parent's model, in one line for each kind. */
export function list({ files, partial }: Subagent.Changes, limit = LISTED): string[] {
  const group = (heading: string, wanted: (file: Subagent.ChangedFile) => boolean | undefined) => {
    const some = files.filter(wanted)
    const more = some.length > limit ? [`and ${some.length - limit} more`] : []
    return some.length > 0 ? [`${heading}: ${[...some.slice(0, limit).map(line), ...more].join(", ")}.`] : []
  }
  return [
    ...group("Files changed", (file) => !file.pending && !file.shell),
    ...group("Changed while its commands ran, perhaps by others", (file) => file.shell),
    ...group("Changes that are not in the project until they are applied", (file) => file.pending && !file.shell),
    ...(partial && files.length > 0 ? ["This list is partial: it may have made changes that could not be seen."] : []),
  ]
}
