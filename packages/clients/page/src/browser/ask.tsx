/** @jsxImportSource solid-js */
import { createSignal, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { report } from "#view/actions"
import { diffOf } from "#view/ask"
import { wordsOf } from "#view/own-ask"
import { send, type Opened } from "./actions"
import { usePage } from "./context"
import { explain } from "./deeds"
import { Dialog, type Closing } from "./dialog"
import { Fields } from "./fields"
import { answerOf } from "./form"
import { form, permission } from "./opencode"
import { Scroller, Text } from "./parts"
import { CallError } from "./rpc"
import { line, nameOf } from "./words"

/** One ask, of a subagent or a root. The answer goes to that ask, even if another has taken its place. */
type Props = Subagent.Tree["needsInput"][number] & Closing & { readonly name: string }

/** An ask never changes, so it is read once. */
function createAsk<Value>(reading: Promise<Value>) {
  const [value, setValue] = createSignal<Value>()
  const [error, setError] = createSignal<string>()
  reading.then(
    (read) => setValue(() => read),
    (failure) => setError(explain(failure)),
  )
  return { value, error }
}

const Asked = (props: { readonly text: string }) => (
  <Scroller label="What it asks" content={undefined} page={undefined} fromStart>
    <Text text={props.text} />
  </Scroller>
)

const quote = (text: string, most?: number) => `"${line(text, most)}"`

const typed = (fields: FormData) => String(fields.get("message")).trim() || undefined

function Permit(props: Props) {
  const { sessionID, requestID, name } = props
  const ask = createAsk(permission.get(sessionID, requestID))
  const allow = async (fields: FormData) => {
    if (typed(fields)) throw new Error("Only a rejection carries a message. Reject it, or clear the message.")
    await permission.reply(sessionID, requestID, "once")
    return report("success", `Allowed what ${name} asked.`)
  }
  const reject = async (fields: FormData) => {
    await permission.reply(sessionID, requestID, "reject", typed(fields))
    return report("success", `Rejected what ${name} asked.`)
  }
  return (
    <Dialog
      {...props}
      about={sessionID}
      title={`${name} needs permission`}
      verb="Allow once"
      focus="verb"
      ready={ask.value() !== undefined}
      submit={allow}
      other={{ verb: "Reject", submit: reject }}
    >
      <Show when={ask.value()} keyed fallback={<p class="muted">{ask.error() ?? "Loading…"}</p>}>
        {(asked) => <Asked text={[...wordsOf(asked, quote), ...diffOf(asked)].join("\n")} />}
      </Show>
      <label>
        If you reject it, what should it do instead? With no message, its run ends.
        <textarea name="message" rows="2" />
      </label>
    </Dialog>
  )
}

function FillIn(props: Props) {
  const { sessionID, requestID, name } = props
  const ask = createAsk(form.get(sessionID, requestID))
  const reply = async (entered: FormData) => {
    const fields = ask.value()?.fields ?? []
    const answer = answerOf(fields, entered)
    if (Object.keys(answer).length === 0) throw new Error("Choose or type an answer, or decline.")
    await form.reply(sessionID, requestID, answer)
    return report("success", `Answered ${name}.`)
  }
  const decline = async () => {
    await form.cancel(sessionID, requestID)
    return report("success", `Declined to answer ${name}.`)
  }
  return (
    <Dialog
      {...props}
      about={sessionID}
      title={`${name} needs an answer`}
      verb="Send"
      ready={ask.value() !== undefined}
      submit={reply}
      other={{ verb: "Decline", submit: decline }}
    >
      <Show when={ask.value()} keyed fallback={<p class="muted">{ask.error() ?? "Loading…"}</p>}>
        {(asked) => <Fields form={asked} />}
      </Show>
    </Dialog>
  )
}

export const Ask = (props: Props) => (props.kind === "permission" ? <Permit {...props} /> : <FillIn {...props} />)

/** A subagent's question to its parent, which the next message answers. */
function Reply(props: Opened) {
  const { forest } = usePage()
  const { status } = props
  const [own, setOwn] = createSignal(false)
  const say = async (prompt: string) => {
    if (forest.statusOf(status.sessionID)?.question?.since !== status.question?.since) throw new CallError("gone", "")
    return send(status, { prompt })
  }
  return (
    <Dialog
      {...props}
      about={status.sessionID}
      title={`${nameOf(status)} has a question`}
      verb={own() ? "Send" : "Yes"}
      focus="verb"
      submit={(fields) => say(typed(fields) ?? "Yes.")}
      other={own() ? undefined : { verb: "No", submit: () => say("No.") }}
    >
      <Asked text={status.question?.text ?? ""} />
      <label>
        Your own answer
        <textarea name="message" rows="3" onInput={(event) => setOwn(event.currentTarget.value.trim() !== "")} />
      </label>
    </Dialog>
  )
}

/** A question that its parent has left unanswered is also a form, which the same message closes. */
export function Answer(props: Opened) {
  const { sessionID, needsInput, question } = props.status
  if (!needsInput || (question && needsInput.kind === "question")) return <Reply {...props} />
  return <Ask {...props} {...needsInput} sessionID={sessionID} name={nameOf(props.status)} />
}
