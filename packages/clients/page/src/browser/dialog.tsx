/** @jsxImportSource solid-js */
import { createSignal, createUniqueId, onMount, type JSX } from "solid-js"
import { report } from "#view/actions"
import { usePage } from "./context"
import { failedWith, messageOf } from "./rpc"
import { line } from "./words"

/** A modal form. If `submit` fails it stays open, with the reason and all that was typed. */
export function Dialog(props: {
  readonly title: string
  readonly verb: string
  /** The focus starts on the way out, so that a stray Enter destroys nothing. */
  readonly destructive?: boolean
  /** Gives what is to happen once the dialog has closed and handed the focus back. */
  readonly submit: (fields: FormData) => Promise<() => void>
  readonly onClose: () => void
  readonly children: JSX.Element
}) {
  const { tell } = usePage()
  const id = createUniqueId()
  const [busy, setBusy] = createSignal(false)
  const [error, setError] = createSignal("")

  const explain = (failure: unknown) =>
    failedWith(failure, "unreachable")
      ? "The server did not answer. When it is back, check whether this happened before you try again."
      : line(messageOf(failure), 1000)

  // The dialog can be closed while the call is under way.
  const failed = (failure: unknown) =>
    void (dialog.open ? setError(explain(failure)) : tell(report("error", explain(failure))))

  const submit = async (event: SubmitEvent & { currentTarget: HTMLFormElement }) => {
    event.preventDefault()
    if (busy()) return
    setBusy(true)
    const next = await props.submit(new FormData(event.currentTarget)).catch(failed)
    setBusy(false)
    if (!next) return
    dialog.close()
    next()
  }

  const sendKey = (event: KeyboardEvent & { currentTarget: HTMLFormElement }) =>
    event.key === "Enter" &&
    (event.ctrlKey || event.metaKey) &&
    !props.destructive &&
    event.currentTarget.requestSubmit()

  const dialog = (
    <dialog aria-labelledby={id} onClose={props.onClose}>
      <form onSubmit={submit} onKeyDown={sendKey}>
        <h2 id={id}>{props.title}</h2>
        {props.children}
        <p role="alert" class="error">
          {error()}
        </p>
        <div class="bar end">
          <button type="button" autofocus={props.destructive} onClick={() => dialog.close()}>
            {props.destructive && !busy() ? "Keep it" : "Close"}
          </button>
          <button class={props.destructive ? "danger" : "primary"} aria-disabled={busy()}>
            {props.verb}
          </button>
        </div>
      </form>
    </dialog>
  ) as HTMLDialogElement
  onMount(() => dialog.showModal())
  return dialog
}
