import type { Plugin } from "@opencode/plugin/tui"
import { createMemo, createRoot, createSignal, onCleanup, Show } from "solid-js"
import { commands, pick } from "./commands"
import { Opened } from "./draft"
import { createFeed } from "./feed"
import { lendFeed } from "./label"
import { LeftWorking } from "./left"
import { Problems, Summary, Tree } from "./view"

export default {
  id: "opencode.sidebar.subagents",
  setup: (context) =>
    createRoot((dispose) => {
      const rootID = createMemo(() => {
        const route = context.ui.router.current()
        if (route.type !== "session" || !context.data.session.get(route.sessionID)) return undefined
        return context.data.session.root(route.sessionID)
      })
      const feed = createFeed(context, rootID)
      lendFeed(feed)
      const list = (sessionID: string) => void pick({ context, feed, sessionID })
      // The host renders the sidebar's slot only while the sidebar is on screen.
      const [sidebars, setSidebars] = createSignal(0)

      context.ui.slot({
        prepend: "sidebar.content",
        render(input) {
          setSidebars((amount) => amount + 1)
          onCleanup(() => setSidebars((amount) => amount - 1))
          return <Tree context={context} feed={feed} sessionID={input.sessionID} onPick={() => list(input.sessionID)} />
        },
      })
      context.ui.slot({
        append: "session.composer.top",
        render: (input) => (
          <>
            <Problems context={context} feed={feed} />
            <Show when={feed.sessions().find((status) => status.sessionID === input.sessionID)}>
              {(status) => <Opened context={context} feed={feed} status={status()} />}
            </Show>
            <LeftWorking context={context} feed={feed} sessionID={input.sessionID} />
            <Show when={sidebars() === 0}>
              <Summary context={context} feed={feed} sessionID={input.sessionID} onPick={() => list(input.sessionID)} />
            </Show>
          </>
        ),
      })
      context.ui.slot({
        append: "app",
        render() {
          context.keymap.layer(() => ({ mode: "global", commands: commands(context, feed) }))
          return null
        },
      })
      return dispose
    }),
} satisfies Plugin.Definition
