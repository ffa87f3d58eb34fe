import type { FormField, FormInfo, PermissionRequest } from "@opencode/client"
import type { Plugin } from "@opencode/plugin/tui"
import type { ScrollBoxRenderable } from "@opentui/core"
import { useTerminalDimensions } from "@opentui/solid"
import { createMemo, createSignal, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { BY, report } from "#view/actions"
import { diffOf, inputOf } from "#view/ask"
import { toneOfLine } from "#view/changes"
import { clip } from "#view/clip"
import { presentAsk, wordsOf } from "#view/own-ask"
import { dotted, lines, plain } from "#view/text"
import { at, attempt, nameOf, perform, rpc, type Call, type Remedy } from "./actions"
import { dialogs } from "./dialog"
import { hostPrompt } from "./prompt"
import { colour, open, type Props } from "./view"

type Asking = Props & { readonly status: Subagent.Status }

/** A key of an ask. It may want more from the person, and then gives the call that answers. */
interface Choice {
  readonly key: string
  readonly word: string
  readonly choose: () => Promise<Call | undefined>
}

/** An open ask as it is shown. Each choice answers this ask by its ID, and never one that has come since. */
interface Shown {
  readonly lines: readonly string[]
  readonly diff: readonly string[]
  readonly choices: readonly Choice[]
}

const heading = (status: Subagent.Status, kind = status.needsInput?.kind) =>
  `△ Subagent ${nameOf(status)} ${kind === "permission" ? "needs permission" : "needs an answer"}`

const answering = (props: Asking, word: string, reply: () => Promise<unknown>): Call => {
  const name = nameOf(props.status)
  return () => reply().then(() => report("success", `${word} ${name}.`))
}

const rejection = (
  props: Asking,
  reply: (message?: string) => Promise<unknown>,
  description = "With a reason it goes on. Without one its run ends.",
): Choice => ({
  key: "n",
  word: "reject",
  async choose() {
    const reason = await dialogs(props.context).prompt({
      title: `Reject the ask of ${nameOf(props.status)}`,
      description,
      placeholder: "What should it do instead?",
    })
    if (reason === undefined) return undefined
    return answering(props, "Rejected the ask of", () => reply(reason.trim() || undefined))
  },
})

const withInput = ({ data }: Plugin.Context, { source, ...request }: PermissionRequest) => ({
  ...request,
  input: source && inputOf(data.session.message.get(request.sessionID, source.messageID), source.id),
})

function permission(props: Asking, request: PermissionRequest): Shown {
  const { client } = props.context
  const { sessionID, id: requestID, save = [] } = request
  const allow = (key: string, word: string, decision: "once" | "always"): Choice => ({
    key,
    word,
    choose: async () => answering(props, "Allowed", () => client.permission.reply({ sessionID, requestID, decision })),
  })
  return {
    lines: [
      ...wordsOf(withInput(props.context, request)),
      ...(save.length > 0 ? [`"Always" allows ${plain(`${request.action}: ${[...new Set(save)].join(", ")}`)}`] : []),
    ],
    diff: diffOf(request),
    choices: [
      allow("y", "allow once", "once"),
      ...(save.length > 0 ? [allow("a", "always allow", "always")] : []),
      rejection(props, (message) => client.permission.reply({ sessionID, requestID, decision: "reject", message })),
    ],
  }
}

type TextField = Extract<FormField, { type: "string" }>

const isText = (field: FormField): field is TextField => field.type === "string" && !field.when && !field.hidden

async function fillField(context: Plugin.Context, { title, key, description, options = [], custom }: TextField) {
  const { select, prompt } = dialogs(context)
  const write = () =>
    prompt({
      title: clip(title ?? key, 50),
      description: description && clip(description, 600),
      placeholder: "Your answer",
    })
  if (options.length === 0) return write()
  const picked = await select<string | null>({
    title: clip(description ?? title ?? key, 200),
    options: [
      ...options.map(({ value, label }) => ({ value, title: plain(label) })),
      ...(custom ? [{ value: null, title: "Type your own answer" }] : []),
    ],
  })
  return picked === null ? write() : picked
}

function form(props: Asking, { id: formID, sessionID, fields }: FormInfo): Shown {
  const { context } = props
  const fill = async () => {
    const answer: Record<string, string> = {}
    for (const field of fields.filter(isText)) {
      const value = await fillField(context, field)
      if (value === undefined) return undefined
      answer[field.key] = value
    }
    return answering(props, "Answered", () => context.client.session.form.reply({ sessionID, formID, answer }))
  }
  // A question that its parent has left unanswered would drop the reason of a cancelled form.
  const refuse = (message?: string) =>
    rpc(props).answer({ sessionID, requestID: formID, decision: "reject", message, ...BY }, at(props, sessionID))
  // Only opencode's own form has every kind of field, and it is shown on the root.
  const toRoot: Call = async () => void open(context, props.status.rootSessionID)
  return {
    lines: fields.flatMap((field) => [
      ...lines(field.description ?? field.title ?? field.key),
      ...(("options" in field && field.options) || []).map((each) =>
        plain(dotted(`- ${each.label}`, each.description)),
      ),
    ]),
    diff: [],
    choices: [
      fields.every(isText)
        ? { key: "y", word: "answer", choose: fill }
        : { key: "y", word: "go to its form", choose: async () => toRoot },
      props.status.question
        ? rejection(props, refuse, 'It is told "No", with your reason, and goes on.')
        : rejection(props, (message) => context.client.session.form.cancel({ sessionID, formID, message })),
    ],
  }
}

interface AskProps extends Asking {
  /** The keymap's mode in which its keys work. */
  readonly mode: "modal" | "composer"
  /** How many lines it may take before it scrolls. */
  readonly room: number
  readonly onChoice: (choice: Choice) => void
}

/** The whole of the ask that a subagent had open when this was first shown, with the keys that answer it. */
function Ask(props: AskProps) {
  const { context, status } = props
  // A choice can outlive this component.
  const asking = { context, feed: props.feed, sessionID: props.sessionID, status }
  const { session } = context.data
  const { sessionID, needsInput } = status
  const terminal = useTerminalDimensions()
  const [box, setBox] = createSignal<ScrollBoxRenderable>()
  const [loaded, setLoaded] = createSignal(false)
  const stores = [session.permission, session.form, session.message]
  void attempt(
    props,
    Promise.all(stores.map((store) => store.sync(sessionID))).then(() => setLoaded(true)),
  )

  const shown = createMemo(() => {
    if (!loaded()) return undefined
    const request = session.permission.list(sessionID)?.find(({ id }) => id === needsInput?.requestID)
    const asked = session.form.list(sessionID)?.find(({ id }) => id === needsInput?.requestID)
    return request ? permission(asking, request) : asked && form(asking, asked)
  })
  // Wrapped here, so that the keys can say when a part of it is out of sight.
  const wrap = (line: string) =>
    Bun.wrapAnsi(line, Math.min(108, terminal().width - 10), { hard: true, trim: false }).split("\n")
  const rows = createMemo(() => [
    ...(shown()?.lines ?? [loaded() ? "It has been answered." : "Loading…"])
      .flatMap(wrap)
      .map((text) => ({ text, tone: undefined })),
    ...(shown()?.diff ?? []).flatMap((line) => wrap(line).map((text) => ({ text, tone: toneOfLine(line) }))),
  ])
  const scrolls = () => rows().length > props.room
  const choices = () => shown()?.choices ?? []
  context.keymap.layer(() => ({
    mode: props.mode,
    priority: 2,
    commands: [
      ...choices().map((choice) => ({ bind: choice.key, run: () => props.onChoice(choice) })),
      { bind: "pageup", enabled: scrolls(), run: () => box()?.scrollBy(-props.room) },
      { bind: "pagedown", enabled: scrolls(), run: () => box()?.scrollBy(props.room) },
    ],
  }))
  return (
    <box flexShrink={0} gap={props.mode === "modal" ? 1 : 0}>
      <text fg={colour(context, "warning")}>
        <b>{heading(status)}</b>
      </text>
      <scrollbox ref={setBox} height={Math.min(rows().length, props.room)}>
        <text fg={context.theme.text.base} wrapMode="none">
          <Index each={rows()}>
            {(row, index) => (
              <span style={{ fg: colour(context, row().tone) }}>{`${index > 0 ? "\n" : ""}${row().text}`}</span>
            )}
          </Index>
        </text>
      </scrollbox>
      <text fg={colour(context, "warning")} wrapMode="word">
        {dotted(
          scrolls() && `pgdn scroll ${rows().length} lines`,
          ...choices().map(({ key, word }) => `${key} ${word}`),
          props.mode === "modal" && "esc back",
        )}
      </text>
    </box>
  )
}

/** Shows a subagent's ask in a dialog. Enter does nothing there, so that a second press cannot allow it unread. */
export const answer: Remedy = async (props, status) => {
  const choice = await dialogs(props.context).show<Choice>((close) => {
    const terminal = useTerminalDimensions()
    return (
      <box paddingLeft={2} paddingRight={2} paddingBottom={1}>
        <Ask {...props} status={status} mode="modal" room={Math.max(3, terminal().height - 10)} onChoice={close} />
      </box>
    )
  })
  return choice?.choose()
}

/** opencode shows no ask on a subagent's own session, so this does. */
export function OwnAsk(props: Asking) {
  const terminal = useTerminalDimensions()
  return (
    <box paddingLeft={3} paddingBottom={1} flexShrink={0}>
      <Ask
        {...props}
        mode="composer"
        room={Math.max(2, Math.floor(terminal().height / 2) - 7)}
        onChoice={(choice) => void perform(props, choice.choose())}
      />
    </box>
  )
}

/** opencode's prompt on the root does not say whose ask it shows. That is the tree's first permission, or else its first form. */
export function WhoAsks(props: Props) {
  const { session } = props.context.data
  const words = () => {
    if (session.get(props.sessionID)?.parentID) return undefined
    const ids = [props.sessionID, ...session.family(props.sessionID)]
    const permits = ids.find((id) => session.permission.list(id)?.length)
    const asker = permits ?? ids.find((id) => session.form.list(id)?.length)
    const status = props.feed.sessions().find((each) => each.sessionID === asker)
    const request = permits && !hostPrompt.worded ? session.permission.list(permits)?.[0] : undefined
    const ours = request && presentAsk(withInput(props.context, request))
    return [
      ...(status ? [heading(status, permits ? "permission" : "question")] : []),
      ...(ours ? [`${ours.icon} ${ours.title}`, ...ours.lines] : []),
    ].join("\n")
  }
  return (
    <Show when={words()}>
      <box paddingLeft={3} flexShrink={0}>
        <text fg={colour(props.context, "warning")} wrapMode="word" selectable={false}>
          {words()}
        </text>
      </box>
    </Show>
  )
}
