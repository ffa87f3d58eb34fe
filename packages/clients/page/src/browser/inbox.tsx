/** @jsxImportSource solid-js */
import { Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { report } from "#view/actions"
import { isLive } from "#view/family"
import { usePage } from "./context"
import { inbox, type Waiting } from "./opencode"
import { Each, Text } from "./parts"
import { createReading } from "./reading"
import { createWaits } from "./remedies"
import { line, nameOf } from "./words"

/** A prompt can quote a whole draft, and then ends with the message itself. */
const LONGEST = 2000

const WHEN = { steer: "Read after its current step", queue: "Read after it has finished its turn" }

function textOf(item: Waiting) {
  if (item.type !== "user" && item.type !== "synthetic") return item.type
  const { text } = item.payload
  return text.length > LONGEST ? `…${text.slice(-LONGEST).toWellFormed()}` : text
}

/** The messages that a subagent has yet to read. A notice cannot be withdrawn, since it would never come again. */
export function Inbox(props: { readonly status: Subagent.Status }) {
  const { forest, deeds } = usePage()
  const { sessionID } = props.status
  const reading = createReading(
    () => [props.status.pendingInbox, props.status.pendingInbox > 0 && forest.treeOf(sessionID)?.at],
    async () => (props.status.pendingInbox > 0 ? inbox.list(sessionID) : []),
  )
  const items = () => reading.value() ?? []
  const waits = createWaits(sessionID, () => items().map(({ id }) => id))
  const withdraw = (id: string) =>
    deeds.run(sessionID, async () => {
      const name = nameOf(props.status)
      return (await inbox.withdraw(sessionID, id))
        ? report("success", `Withdrew a message to ${name}.`)
        : report("error", `${name} has already read that message. Send another that takes it back.`)
    })
  return (
    <Show when={items().length > 0 || reading.error()}>
      <section aria-label="Waiting messages">
        <h3>Waiting messages</h3>
        <p class="error">{line(reading.error() ?? "")}</p>
        <Each of={items()} key={(item) => item.id}>
          {(item) => (
            <div class="note bar">
              <div class="grow">
                <p class="muted">{isLive(props.status) ? WHEN[item().delivery] : "Read if it is continued"}</p>
                <Text text={textOf(item())} />
              </div>
              <Show when={item().type === "user"}>
                <button aria-disabled={waits()} onClick={() => waits() || withdraw(item().id)}>
                  Withdraw
                </button>
              </Show>
            </div>
          )}
        </Each>
      </section>
    </Show>
  )
}
