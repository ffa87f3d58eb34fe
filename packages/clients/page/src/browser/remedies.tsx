/** @jsxImportSource solid-js */
import { createMemo, For, type Component } from "solid-js"
import type { Action } from "#api/advice"
import type { Subagent } from "#api/subagent"
import { report } from "#view/actions"
import { descendants, unfinished } from "#view/family"
import { kindOf, remedyOf } from "#view/look"
import { ACTIONS, GO_ON, needOf } from "#view/needs"
import { fork, Fork, Remove, retry, Send, Stop, Switch, type Opened } from "./actions"
import { Answer } from "./ask"
import { usePage } from "./context"
import type { Done } from "./deeds"
import type { Subject } from "./parts"
import { call } from "./rpc"
import { createSettled } from "./settled"
import { nameOf } from "./words"

/** What a button does to a subagent: at once, or through a dialog. */
export type Deed = { readonly label: string } & (
  { readonly does: (status: Subagent.Status) => Promise<Done> } | { readonly opens: Component<Opened> }
)

export const REMEDIES: Record<Action, Deed> = {
  answer: { label: `${ACTIONS.answer.label}…`, opens: Answer },
  retry: { label: ACTIONS.retry.label, does: retry },
  switch: { label: `${ACTIONS.switch.label}…`, opens: Switch },
  replace: { label: ACTIONS.replace.label, does: (status) => fork(status, { prompt: GO_ON, replace: true }) },
  stop: { label: `${ACTIONS.stop.label}…`, opens: Stop },
}

export const DISMISS: Deed = {
  label: "Dismiss",
  async does(status) {
    await call("dismiss", { sessionIDs: [status.sessionID] })
    return report("success", `Dismissed ${nameOf(status)}.`)
  },
}

const FORK: Deed = { label: "Fork…", opens: Fork }
const MESSAGE: Deed = { label: "Message…", opens: Send }
const STOP: Deed = { label: "Stop…", opens: Stop }
const DELETE: Deed = { label: "Delete…", opens: Remove }

/**
 * Whether a button that acts on a session at once has to wait. It does while that session is busy, and for a moment after
 * whatever can put it under a finger that meant something else: a change of `stamp`, a dialog that closes over it, or the
 * banner of a lost connection.
 */
export function createWaits(sessionID: string, stamp: () => unknown[]) {
  const { forest, deeds } = usePage()
  const covered = () => deeds.dialog() !== undefined
  const banner = () => forest.offline() || forest.connection() === "failing"
  const settled = createSettled(() => [stamp(), covered(), banner()])
  return () => !settled() || covered() || deeds.busy(sessionID) || forest.offline()
}

/** Gives the function that does a deed. It calls `onDone` as soon as the person is free for the next. */
export function useDeed() {
  const { deeds } = usePage()
  return (deed: Deed, { tree, status }: Subject, onDone: () => void) => {
    if ("opens" in deed)
      return deeds.open((closing) => <deed.opens {...closing} tree={tree} status={status} onDone={onDone} />)
    deeds.run(status.sessionID, () => deed.does(status))
    onDone()
  }
}

/** All that can be done to a subagent, with the remedy that fits it first. */
export function Actions(props: Subject) {
  const { forest, deeds } = usePage()
  const act = useDeed()
  const advised = () => {
    const { status } = props
    const action = needOf(status)?.action ?? (status.forks ? undefined : remedyOf(status).action)
    return action === "stop" ? STOP : action && REMEDIES[action]
  }
  const offered = createMemo(() => {
    const { status, tree } = props
    const halted = ["stalled", "looping", "slow", "retrying", "failed", "interrupted"].includes(kindOf(status))
    const below = descendants(tree.sessions, status.sessionID)
    const all = [
      advised(),
      ...(halted ? [REMEDIES.retry, REMEDIES.switch] : []),
      FORK,
      MESSAGE,
      [status, ...below].some((each) => unfinished(each) || each.orphanedShells) && STOP,
      status.unresolved && DISMISS,
      DELETE,
    ]
    return [...new Set(all.flatMap((deed) => deed || []))]
  })
  const held = createWaits(props.status.sessionID, () => offered().map(({ label }) => label))
  const waits = (deed: Deed) => "does" in deed && held()
  // The button that was pressed may be about to go, and would take the focus with it.
  const done = () => document.querySelector("main")?.focus()
  return (
    <div class="bar">
      <For each={offered()}>
        {(deed) => (
          <button
            classList={{ primary: advised() === deed }}
            disabled={forest.offline()}
            aria-disabled={waits(deed)}
            onClick={() => waits(deed) || act(deed, props, done)}
          >
            {deed.label}
          </button>
        )}
      </For>
      <span class="muted">{deeds.busy(props.status.sessionID) && "Under way…"}</span>
    </div>
  )
}
