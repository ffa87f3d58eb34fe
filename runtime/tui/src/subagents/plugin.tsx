import type { Plugin } from "@opencode/plugin/tui"
import { createMemo, createRoot, createSignal, onCleanup, Show } from "solid-js"
import { createFeed } from "./feed"
import { pick, Problems, Summary, Tree } from "./view"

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
      // The host renders the sidebar's slot only while the sidebar is on screen.
      const [sidebars, setSidebars] = createSignal(0)

      context.ui.slot({
        prepend: "sidebar.content",
        render(input) {
          setSidebars((amount) => amount + 1)
          onCleanup(() => setSidebars((amount) => amount - 1))
          return <Tree context={context} feed={feed} sessionID={input.sessionID} />
        },
      })
      context.ui.slot({
        append: "session.composer.top",
        render: (input) => (
          <>
            <Problems context={context} feed={feed} />
            <Show when={sidebars() === 0}>
              <Summary context={context} feed={feed} sessionID={input.sessionID} />
            </Show>
          </>
        ),
      })
      context.ui.slot({
        append: "app",
        render() {
          context.keymap.layer(() => ({
            mode: "global",
            commands: [
              {
                id: "session.subagents",
                title: "Open a subagent",
                group: "Session",
                palette: true,
                slash: { name: "subagents" },
                enabled: () => feed.sessions().length > 0,
                run() {
                  const sessionID = feed.sessions()[0]?.rootSessionID
                  if (sessionID) return pick({ context, feed, sessionID })
                },
              },
            ],
          }))
          return null
        },
      })
      return dispose
    }),
} satisfies Plugin.Definition
