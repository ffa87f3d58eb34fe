import type { Subagent } from "#api/subagent"
import { clip, clipTitle } from "#view/clip"
import { alertsOf, causeOf, checkOf, describe, kindOf, KINDS, progressOf } from "#view/look"
import { ACTIONS, needOf, needs, needsHeading } from "#view/needs"
import { changedBy, costWords } from "#view/since"
import { dotted, duration, plain } from "#view/text"
import { columns, paint, remark } from "./output"

export interface Tree extends Subagent.Snapshot {
  readonly sessionID: string
  readonly title?: string
}

export const titleOf = (title: string | undefined, width = 50): string => clipTitle(title ?? "Untitled", width)

const stateOf = (status: Subagent.Status): string => plain(describe(status, 0))

/** A check that has not passed. A test runner prints its verdict last. */
function badCheck(status: Subagent.Status): string[] {
  const { check } = status
  if (!check || check.passed) return []
  const output = check.attempts > 0 ? plain(check.output ?? "") : ""
  return [
    dotted(clip(checkOf(status) ?? "", 200), output.length > 160 ? `…${output.slice(-160).toWellFormed()}` : output),
  ]
}

/** The lines below a subagent: the cause of its state, a bad check, its alerts and its orphaned shells. Its row names a stall. */
const troubles = (status: Subagent.Status): string[] => [
  ...[causeOf(status) ?? []]
    .flat()
    .filter((cause) => !status.alerts?.some(({ detail }) => detail === cause))
    .map((cause) => clip(cause, 200)),
  ...badCheck(status),
  ...alertsOf(status)
    .filter(({ kind }) => kind !== "stalled")
    .map((each) => plain(`${each.kind}: ${each.detail}`)),
  ...(status.orphanedShells ?? []).map(({ command, pid }) =>
    plain(`process ${pid} outlived its server, and \`cancel\` ends it: ${command}`),
  ),
]

/** The lines below a subagent that are no trouble. */
const asides = (status: Subagent.Status): string[] =>
  [
    status.check?.passed && checkOf(status),
    changedBy(status) && `changed: ${changedBy(status)}`,
    progressOf(status) && `says: ${progressOf(status)}`,
  ].flatMap((line) => (line ? [clip(line, 200)] : []))

/** The records below a session, each after its parent and with its depth. */
export function below(sessions: readonly Subagent.Status[], topID: string) {
  const children = Map.groupBy(sessions, (status) => status.parentID)
  const visit = (status: Subagent.Status, depth: number): Array<{ status: Subagent.Status; depth: number }> => [
    { status, depth },
    ...(children.get(status.sessionID) ?? []).flatMap((child) => visit(child, depth + 1)),
  ]
  const ids = new Set(sessions.map((status) => status.sessionID))
  // Under a root, one whose parent is left out stands at the top.
  const isTop = (status: Subagent.Status) => (ids.has(topID) ? status.sessionID === topID : !ids.has(status.parentID))
  return sessions.filter(isTop).flatMap((status) => visit(status, 0))
}

interface Row {
  readonly status: Subagent.Status
  readonly depth: number
  readonly warnings: readonly string[]
  readonly notes: readonly string[]
}

/** A line for each subagent, in columns, with its warnings and notes beneath. */
function table(rows: readonly Row[]): string[] {
  const lines = columns(
    rows.map(({ status, depth }) => {
      const { icon, tone } = KINDS[kindOf(status)]
      return [
        `${"  ".repeat(depth + 1)}${paint(tone, icon)} ${status.sessionID}`,
        titleOf(status.description, 32),
        paint("muted", clip(status.agent ?? "", 16)),
        paint(tone, stateOf(status)),
        paint("muted", `${duration(Date.now() - Date.parse(status.lastActivity))} ago`),
        paint("muted", costWords([status]) || ""),
      ]
    }),
  )
  return rows.flatMap(({ depth, warnings, notes }, index) => [
    lines[index] ?? "",
    ...warnings.map((line) => `${"  ".repeat(depth + 2)}${paint("warning", line)}`),
    ...notes.map((line) => `${"  ".repeat(depth + 2)}${paint("muted", line)}`),
  ])
}

/** What needs a person, each with its troubles and the command that mends it. */
export function needLines(statuses: readonly Subagent.Status[], command: string): string[] {
  const rows = needs(statuses).map(({ status, action }) => {
    const { label, verb } = ACTIONS[action]
    return {
      status,
      depth: 0,
      warnings: troubles(status),
      notes: [`${label}: ${command} subagent ${verb(status.sessionID)}`],
    }
  })
  return rows.length > 0 ? [paint("title", needsHeading(rows.length)), ...table(rows)] : []
}

/** A heading, and a row for each subagent. The troubles of one that needs a person are left to `needLines`. */
export function treeLines({ sessionID, title, tree, sessions }: Tree): string[] {
  const rows = below(sessions, sessionID).map((row) => ({
    ...row,
    warnings: needOf(row.status) ? [] : troubles(row.status),
    notes: asides(row.status),
  }))
  const heading = dotted(paint("title", titleOf(title)), tree.state.replace("_", " "), costWords(sessions))
  return [...(sessionID === tree.rootSessionID ? [`${sessionID}  ${heading}`] : []), ...table(rows)]
}

/** Gives a function that tells whether a subagent's kind, alerts or usage limit have changed since its last record. */
export function changes(known: readonly Subagent.Status[] = []) {
  const key = (status: Subagent.Status) =>
    [kindOf(status), status.resumesAt, ...alertsOf(status).map(({ kind }) => kind)].join()
  const last = new Map(known.map((status) => [status.sessionID, key(status)]))
  return (status: Subagent.Status): boolean => {
    const changed = last.get(status.sessionID) !== key(status)
    last.set(status.sessionID, key(status))
    return changed
  }
}

/** A subagent in one line, with any notes at its end. */
export const noteLine = (status: Subagent.Status, notes: readonly string[], icon?: string): string =>
  `${icon ?? KINDS[kindOf(status)].icon} ${status.sessionID}  ${titleOf(status.description)}: ${dotted(stateOf(status), ...troubles(status), ...notes)}`

export const changeLine = (status: Subagent.Status): string => noteLine(status, [])

/** Gives a function that prints each problem of the settings once. */
export function warner() {
  const said = new Set<string>()
  return ({ problems = [] }: Pick<Subagent.Snapshot, "problems">): void => {
    for (const { message } of problems) {
      if (!said.has(message)) remark(`Warning: ${message}`)
      said.add(message)
    }
  }
}
