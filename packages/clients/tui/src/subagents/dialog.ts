import type { Plugin } from "@opencode/plugin/tui"
import type { JSX } from "@opentui/solid"
import { createEffect, createRoot, onCleanup } from "solid-js"

type Dialog = Plugin.Context["ui"]["dialog"]

/**
 * opencode gives the keys to the mode that was pushed last. A form that arrives, or a subagent's session that is still
 * loading, pushes its mode over an open dialog, and keys would then act on what the dialog hides. This keeps the dialog's
 * mode on top until its promise has settled, so no key falls between one dialog and the next either.
 */
function holdKeys<Result>({ keymap }: Plugin.Context, closed: Promise<Result>) {
  const release = createRoot((dispose) => {
    const pushed: (() => void)[] = []
    createEffect(() => keymap.mode.current() !== "modal" && pushed.push(keymap.mode.push("modal")))
    onCleanup(() => pushed.forEach((pop) => pop()))
    return dispose
  })
  return closed.finally(release)
}

/** opencode's dialogs, each of which keeps the keys for as long as it is open. */
export function dialogs(context: Plugin.Context) {
  const { dialog } = context.ui
  const select: Dialog["select"] = (options) => holdKeys(context, dialog.select(options))
  const prompt: Dialog["prompt"] = (options) => holdKeys(context, dialog.prompt(options))
  const confirm: Dialog["confirm"] = (options) => holdKeys(context, dialog.confirm(options))
  /** Gives what `close` is called with, or undefined if the dialog is closed in another way. */
  function show<Result>(render: (close: (result: Result) => void) => JSX.Element) {
    const { promise, resolve } = Promise.withResolvers<Result | undefined>()
    const close = (result: Result) => {
      resolve(result)
      dialog.clear()
    }
    dialog.show(
      () => render(close),
      () => resolve(undefined),
    )
    dialog.set({ size: "xlarge", centered: true })
    return holdKeys(context, promise)
  }
  return { select, prompt, confirm, show }
}
