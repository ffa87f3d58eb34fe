import { createSignal, type JSX } from "solid-js"
import { report, type Report } from "#view/actions"
import type { Closing } from "./dialog"
import type { Forest } from "./forest"
import { failedWith, messageOf } from "./rpc"
import { line } from "./words"

export type Deeds = ReturnType<typeof createDeeds>

/** What came of a deed. `next` is the session to look at after it. */
export type Done = Report & { readonly next?: string }

const REPORT_MS = 10_000

export function explain(failure: unknown) {
  if (failedWith(failure, "gone")) return "That no longer waits. It has been dealt with meanwhile."
  return failedWith(failure, "unreachable")
    ? "The server did not answer. When it is back, check whether this happened before you try again."
    : line(messageOf(failure), 1000)
}

/** What the person is doing, and what came of it. None of it belongs to a row or a selection, since those come and go. */
export function createDeeds(forest: Forest) {
  const [reports, setReports] = createSignal<readonly Done[]>([])
  const [running, setRunning] = createSignal<readonly { readonly sessionID: string }[]>([])
  const [dialog, setDialog] = createSignal<{ readonly view: () => JSX.Element }>()

  const forget = (done: Done) => setReports((all) => all.filter((each) => each !== done))

  /** Good news makes way for the next. Any other stays until the person has seen it. */
  function tell(done: Done) {
    setReports((all) => [...all.filter((each) => each.variant !== "success" && each.message !== done.message), done])
    if (done.variant === "success") setTimeout(() => forget(done), REPORT_MS)
  }

  /** A session is busy from the start of a deed until its record shows the effect. */
  function during(sessionID: string, deed: () => Promise<Done>) {
    const entry = { sessionID }
    setRunning((all) => [...all, entry])
    const end = () => setRunning((all) => all.filter((each) => each !== entry))
    return deed().finally(() => void forest.reread(sessionID).then(end))
  }

  return {
    reports,
    forget,
    tell,
    during,
    busy: (sessionID: string) => running().some((each) => each.sessionID === sessionID),
    /** Does what needs no dialog. The page stays free meanwhile. */
    run: (sessionID: string, deed: () => Promise<Done>) =>
      void during(sessionID, deed).then(tell, (failure) => tell(report("error", explain(failure)))),
    dialog,
    open(view: (closing: Closing) => JSX.Element) {
      const opened = { view: () => view({ onClose }) }
      const onClose = () => void setDialog((now) => (now === opened ? undefined : now))
      setDialog(opened)
    },
  }
}
