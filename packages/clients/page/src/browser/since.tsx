/** @jsxImportSource solid-js */
import { For, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { causeOf, checkOf, kindOf, urgency } from "#view/look"
import { pages } from "#view/pages"
import { changedBy, costWords, SPANS, summary } from "#view/since"
import { count, localTime } from "#view/text"
import { usePage } from "./context"
import { Each, Icon, Link, toneOf } from "./parts"
import { createReading } from "./reading"
import { call } from "./rpc"
import { line, projectOf, stateOf, titleOf } from "./words"

/** The span that the look back opens with. */
export const NIGHT: keyof typeof SPANS = "12 hours"

/** It is read again when a subagent changes its state, and this often for what sends no event. */
const AGAIN_MS = 30_000

const spans = new Map(Object.entries(SPANS))

/** The time that the name of a span or a date stands for. */
function timeOf(since: string) {
  const span = spans.get(since)
  return new Date(span ? Date.now() - span : since)
}

/** As a `datetime-local` field has it. */
const localISO = (time: Date) => new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16)

const worstFirst = (statuses: readonly Subagent.Status[] = []) =>
  statuses.toSorted((a, b) => urgency(kindOf(a)) - urgency(kindOf(b)) || b.lastActivity.localeCompare(a.lastActivity))

function Row(props: { readonly status: Subagent.Status }) {
  const check = () => checkOf(props.status)
  return (
    <li>
      <Icon status={props.status} />
      <span>
        <Link to={props.status.sessionID}>
          <bdi>{titleOf(props.status.description)}</bdi>
        </Link>
      </span>
      <span class="muted">{costWords([props.status])}</span>
      <p class="facts">
        <span class={toneOf(props.status)}>{stateOf(props.status, 0)}</span>
        <time dateTime={props.status.lastActivity}>{localTime(props.status.lastActivity)}</time>
        <For each={[changedBy(props.status), check(), !check() && causeOf(props.status)].flatMap((fact) => fact || [])}>
          {(fact) => <bdi>{line(fact)}</bdi>}
        </For>
        <Show when={props.status.unread}>
          <span class="warning">Its parent has not read the result</span>
        </Show>
      </p>
    </li>
  )
}

/** What the subagents of all projects have done since a time. */
export function Since(props: { readonly since: string }) {
  const { forest, route } = usePage()
  const states = () =>
    forest.trees().flatMap((tree) => tree.sessions.map((each) => [each.sessionID, each.state, each.unread].join()))
  const reading = createReading(
    () => [props.since, states().toSorted(), Math.floor(forest.now() / AGAIN_MS)],
    async (signal) => {
      const of = props.since
      const since = timeOf(of).toJSON() ?? of
      const all = await pages((cursor) => call("trees", { since, everywhere: true, cursor }, { signal }))
      return { of, since, trees: all.flatMap((page) => page.trees) }
    },
  )
  const found = () => (reading.value()?.of === props.since ? reading.value() : undefined)
  const statuses = () => found()?.trees.flatMap((tree) => tree.sessions ?? []) ?? []
  return (
    <div class="detail">
      <h2>What happened</h2>
      <div class="bar" role="group" aria-label="How far back">
        <For each={Object.keys(SPANS)}>
          {(since) => (
            <button aria-pressed={since === props.since} onClick={() => route.replace({ since })}>
              {since}
            </button>
          )}
        </For>
        <label class="check">
          Since
          <input
            type="datetime-local"
            value={spans.has(props.since) ? localISO(timeOf(props.since)) : props.since}
            onChange={({ currentTarget: { value } }) => value && route.replace({ since: value })}
          />
        </label>
      </div>
      <p class="error">{line(reading.error() ?? "")}</p>
      <Show when={found()} fallback={<p class="muted">{!reading.error() && "Loading…"}</p>}>
        {(past) => (
          <>
            <section aria-label="In all" class="note">
              <strong>
                {count(statuses().length, "subagent")} since {localTime(past().since)}
              </strong>
              <p>{summary(statuses())}</p>
            </section>
            <Each of={past().trees} key={(tree) => tree.sessionID}>
              {(tree) => (
                <section aria-label={titleOf(tree().title)}>
                  <h3>
                    <Link to={tree().sessionID}>
                      <bdi>{titleOf(tree().title)}</bdi>
                    </Link>{" "}
                    <bdi class="muted">{projectOf(tree().directory)}</bdi>
                  </h3>
                  <p class="muted">{past().trees.length > 1 && summary(tree().sessions ?? [])}</p>
                  <ul class="past">
                    <Each of={worstFirst(tree().sessions)} key={(status) => status.sessionID}>
                      {(status) => <Row status={status()} />}
                    </Each>
                  </ul>
                </section>
              )}
            </Each>
          </>
        )}
      </Show>
    </div>
  )
}
