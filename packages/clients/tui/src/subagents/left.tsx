import { createSignal, onCleanup, Show } from "solid-js"
import { descendants, isLive } from "#view/family"
import { count } from "#view/text"
import { COMMANDS, keyOf } from "./keys"
import type { Props } from "./view"

/** An interrupt ends one session's run. This says so, for as long as its background subagents go on. */
export function LeftWorking(props: Props) {
  const { data, theme } = props.context
  const [interrupted, setInterrupted] = createSignal<string>()
  onCleanup(
    data.listen(({ details: event }) => {
      if (event.type === "session.execution.interrupted" && event.data.sessionID === props.sessionID)
        setInterrupted(props.sessionID)
      if (event.type === "session.execution.started" && event.data.sessionID === interrupted())
        setInterrupted(undefined)
    }),
  )
  const amount = () => descendants(props.feed.sessions(), props.sessionID).filter(isLive).length
  const how = () => keyOf(props.context, "stopTree") ?? `The command "${COMMANDS.stopTree.title}"`
  return (
    <Show when={interrupted() === props.sessionID && amount() > 0}>
      <box paddingLeft={3} paddingBottom={1} flexShrink={0}>
        <text fg={theme.text.feedback.warning.base} wrapMode="word" selectable={false}>
          {`${count(amount(), "subagent")} still working in the background. ${how()} stops the whole tree.`}
        </text>
      </box>
    </Show>
  )
}
