import { inertLines } from "#api/escape"
import type { Subagent } from "#api/subagent"
import { listed, report } from "./actions"
import { count, dotted, plain } from "./text"

export type Verb = "undo" | "apply"

/** Such as "3 files +10 -2 · undone". False for a subagent that has changed nothing. */
export const summary = ({ changes, worktree }: Subagent.Status) =>
  changes !== undefined &&
  dotted(
    `${count(changes.files, "file")} +${changes.added} -${changes.removed}`,
    changes.undone ? "undone" : worktree && (worktree.applied ? "applied" : "not applied"),
  )

export const sizeOf = (file: Subagent.ChangedFile) =>
  dotted(
    file.tooLarge ? "too large to keep" : file.binary ? "binary" : `+${file.added} -${file.removed}`,
    file.status !== "modified" && file.status,
    file.partly && "partly applied",
    file.also && `also changed by ${count(file.also.length, "sibling")}`,
  )

/** The files under their headings. Those that someone else may have changed stand apart. */
export const groups = (files: readonly Subagent.ChangedFile[]) =>
  [
    { heading: "Changed", files: files.filter((file) => !file.pending && !file.shell) },
    {
      heading: "Changed while its commands ran, perhaps by someone else",
      files: files.filter((file) => file.shell),
    },
    { heading: "Not in the project until applied", files: files.filter((file) => file.pending && !file.shell) },
  ].filter((group) => group.files.length > 0)

export const PARTIAL = "This list is partial: it may have made changes that could not be seen."

/** What is said in place of an empty list. */
export const unchanged = ({ partial }: Subagent.Changes, name = "It") =>
  partial ? `${name} has changed no file that is known.` : `${name} has changed no file.`

/** What an undo or an apply would touch: the files that are certain, those to ask about, and those that it cannot. */
export function stakes(verb: Verb, all: readonly Subagent.ChangedFile[]) {
  const files = all.filter((file) => (verb === "apply" ? file.pending : file.shell || file.partly || !file.pending))
  const paths = (wanted: (file: Subagent.ChangedFile) => boolean | undefined) =>
    files.filter(wanted).map((file) => file.path)
  const doubted = (file: Subagent.ChangedFile) => verb === "undo" && file.shell
  return {
    certain: paths((file) => !file.tooLarge && !doubted(file)),
    doubtful: paths((file) => !file.tooLarge && doubted(file)),
    large: paths((file) => file.tooLarge),
  }
}

export const tooLarge = (paths: readonly string[]) =>
  paths.length > 0 && `No copy was kept of ${listed(paths.map(plain))}, so that stays as it is.`

export const movedReport = (verb: Verb, { files, notes }: Subagent.Moved) =>
  report(
    "success",
    files.length === 0
      ? `There was nothing to ${verb}.`
      : `${verb === "undo" ? "Undid" : "Applied"} its changes to ${count(files.length, "file")}.`,
    ...notes,
  )

/** A worktree goes on changing, and an apply takes all that it has by then. */
export const OUTDATED = "Nothing was applied, because its changes are no longer those that you saw. Look at them again."

export const UNAPPLIED = "A worktree with changes that are not applied is deleted too."

/** What a person is told before they delete subagents. */
export const worktreeWarning = (statuses: readonly Subagent.Status[]) => unapplied(statuses).length > 0 && UNAPPLIED

/** The directories of the worktrees that the warning is about. */
export const unapplied = (statuses: readonly Subagent.Status[]): string[] =>
  statuses.flatMap(({ worktree, changes }) => (worktree && changes && !worktree.applied ? worktree.directory : []))

export const toneOfLine = (line: string): "muted" | "success" | "error" | undefined =>
  /^(diff |@@|\+\+\+ |--- |index )/.test(line)
    ? "muted"
    : line[0] === "+"
      ? "success"
      : line[0] === "-"
        ? "error"
        : undefined

/** A diff without its encoded binary contents, which nobody can read. */
export const readable = (diff: string) =>
  diff.replace(/(?<=\n)GIT binary patch\n(?:(?!diff --git )[^\n]*\n)*/g, "Binary contents\n")

const LONGEST_LINE = 2000

/** The lines of a diff for a screen. No character of a file is dropped without a word. */
export const diffLines = (diff = "") =>
  inertLines(readable(diff).trimEnd())
    .split(/\r?\n/)
    .map((line) =>
      line.length > LONGEST_LINE
        ? `${line.slice(0, LONGEST_LINE)}… (${count(line.length - LONGEST_LINE, "more character")})`
        : line,
    )
