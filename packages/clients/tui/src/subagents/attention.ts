import type { Plugin } from "@opencode/plugin/tui"
import { createEffect, createMemo, createSignal, on, onCleanup } from "solid-js"
import { isLive } from "#view/family"
import { describe } from "#view/look"
import { episodeOf, needsHeading, type Need } from "#view/needs"
import { count } from "#view/text"
import { nameOf } from "./actions"
import type { Feed } from "./feed"
import type { Project } from "./project"

/** What is over sooner, such as an ask that is accepted automatically, calls nobody. What comes meanwhile shares the call. */
const SETTLE_MS = 1000

/** How many subagents the warning at exit names. */
const NAMED = 5

const line = ({ status }: Need) => `${nameOf(status)}: ${describe(status, 0)}`

/** opencode plays a sound for each ask and for each end of a run, but sends no notification for a subagent. */
const hasSounded = ({ status }: Need) => status.state === "needs_input" || status.state === "idle"

/** Calls the person, as their `attention` settings allow, once for each trouble that only they can mend. */
export function callPerson(context: Plugin.Context, project: Project) {
  const [called, setCalled] = createSignal<ReadonlySet<string>>(new Set())
  const fresh = createMemo(() => project.needs().filter((need) => need.calls && !called().has(episodeOf(need))))
  const note = () => setCalled(new Set([...called(), ...fresh().map(episodeOf)]))
  const call = () => {
    void context.attention.notify({
      title: needsHeading(project.needs().length),
      message: fresh().map(line).join("; "),
      notification: { when: "blurred" },
      sound: !fresh().every(hasSounded) && { name: "error" },
    })
    note()
  }
  // Someone who has just started the TUI, or gone to another project, is there and sees the count.
  createEffect(on(project.directory, note))
  const due = createMemo(() => fresh().length > 0)
  createEffect(() => {
    if (!due()) return
    // Only a reading from after the pause shows that the trouble has lasted.
    const [settled, setSettled] = createSignal(Infinity)
    const timer = setTimeout(() => {
      setSettled(performance.now())
      project.refresh()
    }, SETTLE_MS)
    onCleanup(() => clearTimeout(timer))
    createEffect(on(project.at, (at = 0) => at >= settled() && due() && call()))
  })
}

function parting(project: Project, feed: Feed) {
  const needs = project.needs()
  // The tree on screen may be known sooner than the project.
  const all = new Map([...project.sessions(), ...feed.sessions()].map((status) => [status.sessionID, status]))
  for (const { status } of needs) all.delete(status.sessionID)
  const working = [...all.values()].filter(isLive)
  if (needs.length + working.length === 0) return undefined
  return [
    needs.length > 0 && `${needsHeading(needs.length)}:`,
    ...needs.slice(0, NAMED).map((need) => `  ${line(need)}`),
    needs.length > NAMED && `  and ${needs.length - NAMED} more`,
    working.length > 0 && `${count(working.length, "subagent")} had not finished.`,
    "Unfinished subagents go on while their server runs, and nothing calls you now.",
    "To see them, run: opencode-supervise subagent list",
  ]
    .filter(Boolean)
    .join("\n")
}

/** Says what the person leaves behind, below opencode's own last words, however the TUI is quit. */
export function warnAtExit({ renderer }: Plugin.Context, project: Project, feed: Feed) {
  const warn = () => {
    const text = parting(project, feed)
    if (text) process.once("exit", () => process.stderr.write(`${text}\n`))
  }
  renderer.prependListener("destroy", warn)
  onCleanup(() => renderer.off("destroy", warn))
}
