/** @jsxImportSource solid-js */
import { createSignal, createUniqueId, onMount, Show, type JSX } from "solid-js"
import { report } from "#view/actions"
import { usePage } from "./context"
import { explain, type Done } from "./deeds"
import { createSettled, once } from "./settled"

export interface Closing {
  readonly onClose: () => void
  /** Its deed is done, and the person has waited for that. */
  readonly onDone?: () => void
}

type Submit = (fields: FormData) => Promise<Done>

interface Props extends Closing {
  /** The session that it acts on. */
  readonly about: string
  readonly title: string
  readonly verb: string
  readonly submit: Submit
  /** A second way to submit it, for which no field is required. */
  readonly other?: { readonly verb: string; readonly submit: Submit }
  /**
   * Where the focus starts, if not in a field. It is on the `exit` of what destroys something. On the `verb`, that
   * waits a moment, so that the press which opened the dialog cannot agree to it too.
   */
  readonly focus?: "verb" | "exit"
  /** False while what the person agrees to is still loading. */
  readonly ready?: boolean
  readonly children: JSX.Element
}

/** A modal form. If `submit` fails it stays open, with the reason and all that was typed. */
export function Dialog(props: Props) {
  const { deeds, route } = usePage()
  const id = createUniqueId()
  const [busy, setBusy] = createSignal(false)
  const [error, setError] = createSignal("")
  const settled = createSettled(() => [props.ready])
  const waits = () => busy() || props.ready === false || (props.focus === "verb" && !settled())

  // The person can close the dialog while its call is under way. Then they are told of it, and not taken anywhere.
  const failed = (failure: unknown) =>
    void (dialog.open ? setError(explain(failure)) : deeds.tell(report("error", explain(failure))))

  async function run(submit: Submit | undefined, form: HTMLFormElement | null) {
    if (waits() || !submit || !form) return
    setBusy(true)
    const done = await deeds.during(props.about, () => submit(new FormData(form))).catch(failed)
    setBusy(false)
    if (!done) return
    deeds.tell(done)
    if (!dialog.open) return
    dialog.close()
    props.onDone?.()
    if (done.next) route.go(done.next)
  }

  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }) => {
    event.preventDefault()
    void run(props.submit, event.currentTarget)
  }

  const sendKey = (event: KeyboardEvent & { currentTarget: HTMLFormElement }) =>
    event.key === "Enter" &&
    (event.ctrlKey || event.metaKey) &&
    props.focus !== "exit" &&
    event.currentTarget.requestSubmit()

  const dialog = (
    <dialog aria-labelledby={id} onClose={props.onClose} onKeyDown={once}>
      <form onSubmit={submit} onKeyDown={sendKey}>
        <h2 id={id}>{props.title}</h2>
        {props.children}
        <p role="alert" class="error">
          {error()}
        </p>
        <p class="muted">{busy() && "Under way. It goes on if you close this."}</p>
        <div class="bar end">
          <button type="button" autofocus={props.focus === "exit"} onClick={() => dialog.close()}>
            {props.focus === "exit" && !busy() ? "Keep it" : "Close"}
          </button>
          <Show when={props.other}>
            <button
              type="button"
              aria-disabled={waits()}
              onClick={(event) => void run(props.other?.submit, event.currentTarget.form)}
            >
              {props.other?.verb}
            </button>
          </Show>
          <button
            class={props.focus === "exit" ? "danger" : "primary"}
            autofocus={props.focus === "verb"}
            aria-disabled={waits()}
          >
            {props.verb}
          </button>
        </div>
      </form>
    </dialog>
  ) as HTMLDialogElement
  onMount(() => dialog.showModal())
  return dialog
}
