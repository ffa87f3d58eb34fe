import type { Plugin } from "@opencode/plugin/tui"
import { dotted } from "#view/text"
import { fork, read, retry, send, stop, stopTree, type Action } from "./actions"
import { review } from "./changes"
import { dialogs } from "./dialog"
import type { Feed } from "./feed"
import { COMMANDS } from "./keys"
import { showNeeds } from "./needs"
import type { Project } from "./project"
import { choices, OLD, open, type Props } from "./view"

const view: Action = async ({ context }, { sessionID }) => open(context, sessionID)

/** What can be done to one subagent. `inList` is the key for the selected row of the list. */
const ACTIONS = [
  { ...COMMANDS.draft, act: read, inList: "ctrl+r" },
  { ...COMMANDS.send, act: send, inList: "ctrl+s" },
  { ...COMMANDS.fork, act: fork, inList: "ctrl+f" },
  { ...COMMANDS.stop, act: stop, inList: "ctrl+d" },
  { ...COMMANDS.changes, act: review, inList: "ctrl+g" },
  { ...COMMANDS.retry, act: retry, inList: "ctrl+t" },
]

function perform(props: Props, act: Action, sessionID: string | undefined) {
  const status = props.feed.sessions().find((each) => each.sessionID === sessionID)
  return status && act(props, status)
}

/** Every descendant in a list that can be searched, for the keyboard and for what the sidebar has no room for. */
export async function pick(props: Props, { title, act } = { title: "Subagents", act: view }) {
  const sessionID = await dialogs(props.context).select({
    title: dotted(title, props.feed.old() && OLD),
    options: choices(props),
    actions: ACTIONS.map((action) => ({
      bind: action.inList,
      title: action.word,
      onTrigger(selected: string) {
        props.context.ui.dialog.clear()
        void perform(props, action.act, selected)
      },
    })).filter(() => act === view),
  })
  await perform(props, act, sessionID)
}

/** A command acts on the subagent that is open. Elsewhere it asks which one. */
export function commands(context: Plugin.Context, feed: Feed, project: Project) {
  const command = (
    { id, title, bind }: (typeof COMMANDS)[keyof typeof COMMANDS],
    run: (props: Props) => Promise<void> | undefined,
  ) => ({
    id,
    title,
    bind,
    group: "Session",
    palette: true as const,
    enabled: () => feed.sessions().length > 0,
    async run() {
      const sessionID = feed.sessions()[0]?.rootSessionID
      if (sessionID) await run({ context, feed, sessionID })
    },
  })
  const opened = () => {
    const route = context.ui.router.current()
    return route.type === "session" ? route.sessionID : undefined
  }
  return [
    {
      id: COMMANDS.needs.id,
      title: COMMANDS.needs.title,
      bind: COMMANDS.needs.bind,
      group: "Session",
      palette: true as const,
      slash: { name: "needs" },
      run: () => showNeeds({ context, feed, project }),
    },
    { ...command(COMMANDS.open, pick), slash: { name: "subagents" } },
    ...ACTIONS.map((action) => command(action, (props) => perform(props, action.act, opened()) ?? pick(props, action))),
    command(COMMANDS.stopTree, stopTree),
  ]
}
