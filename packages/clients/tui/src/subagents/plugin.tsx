import type { Plugin } from "@opencode/plugin/tui"
import { createMemo, createRoot, createSignal, onCleanup, Show } from "solid-js"
import { OwnAsk, WhoAsks } from "./answer"
import { callPerson, warnAtExit } from "./attention"
import { commands, pick } from "./commands"
import { Opened } from "./draft"
import { createFeed } from "./feed"
import { lendFeed } from "./label"
import { LeftWorking } from "./left"
import { Count } from "./needs"
import { createProject } from "./project"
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
      const project = createProject(context)
      callPerson(context, project)
      warnAtExit(context, project, feed)
      const shared = { context, feed, project }
      const list = (sessionID: string) => void pick({ context, feed, sessionID })
      // The host renders the sidebar's slot only while the sidebar is on screen.
      const [sidebars, setSidebars] = createSignal(0)

      context.ui.slot({
        prepend: "sidebar.content",
        render(input) {
          setSidebars((amount) => amount + 1)
          onCleanup(() => setSidebars((amount) => amount - 1))
          return (
            <>
              <Count {...shared} />
              <Tree context={context} feed={feed} sessionID={input.sessionID} onPick={() => list(input.sessionID)} />
            </>
          )
        },
      })
      context.ui.slot({
        append: "session.composer.top",
        render: (input) => (
          <>
            <Problems context={context} feed={feed} />
            <Show when={feed.sessions().find((status) => status.sessionID === input.sessionID)}>
              {(status) => (
                <Show
                  when={status().needsInput?.requestID}
                  keyed
                  fallback={<Opened context={context} feed={feed} status={status()} />}
                >
                  {(_requestID) => (
                    <OwnAsk context={context} feed={feed} sessionID={input.sessionID} status={status()} />
                  )}
                </Show>
              )}
            </Show>
            <LeftWorking context={context} feed={feed} sessionID={input.sessionID} />
            <Show when={sidebars() === 0}>
              <Count {...shared} paddingLeft={3} />
              <Summary context={context} feed={feed} sessionID={input.sessionID} onPick={() => list(input.sessionID)} />
            </Show>
            <WhoAsks context={context} feed={feed} sessionID={input.sessionID} />
          </>
        ),
      })
      context.ui.slot({ prepend: "home.footer.status", render: () => <Count {...shared} /> })
      context.ui.slot({
        append: "app",
        render() {
          context.keymap.layer(() => ({ mode: "global", commands: commands(context, feed, project) }))
          return null
        },
      })
      return dispose
    }),
} satisfies Plugin.Definition
