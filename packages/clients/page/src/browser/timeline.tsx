/** @jsxImportSource solid-js */
import { createMemo, createSignal, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { descendants, isLive } from "#view/family"
import { pages } from "#view/pages"
import { dollars, span } from "#view/text"
import { delays, highlights, isOpen, legend, merged, mishaps, timeWords, USES, type Highlight } from "#view/timeline"
import { usePage } from "./context"
import type { Tree } from "./forest"
import { axisOf, callLanes, placed, runLanes, type Lane } from "./lanes"
import { Each, Icon, Link } from "./parts"
import { createReading } from "./reading"
import { call, failedWith } from "./rpc"
import { line, titleOf } from "./words"
import "./timeline.css"

/** How many lanes are drawn before the person asks for more. */
const LANES = 25
const CALL_LANES = 10

/** No event says that a call has become the slowest, so work that goes on is read again this often. */
const REREAD_MS = 10_000

/** How many pages of one session's timeline are read, newest first. */
const PAGES = 20

const ORDERS = {
  start: (lane: Lane) => lane.bars[0]?.from ?? Number.MAX_SAFE_INTEGER,
  time: (lane: Lane) => -lane.ms,
  cost: (lane: Lane) => -(lane.status?.cost ?? 0),
}
type Order = keyof typeof ORDERS

const Name = (props: { readonly status: Subagent.Status }) => (
  <Link to={props.status.sessionID}>
    <Icon status={props.status} /> <bdi>{titleOf(props.status.description)}</bdi>
  </Link>
)

const Highlights = (props: { readonly of: readonly Highlight[] }) => (
  <dl class="highlights">
    <Each of={props.of} key={({ label }) => label}>
      {(each) => (
        <div>
          <dt>{each().label}</dt>
          <dd>
            <strong>{each().amount}</strong>
            <Show when={each().what}>{(what) => <code>{line(what())}</code>}</Show>
            <Show when={each().status}>{(status) => <Name status={status()} />}</Show>
          </dd>
        </div>
      )}
    </Each>
  </dl>
)

/** All that its bars show apart from work is also said in words, under them. */
function Row(props: { readonly lane: Lane; readonly axis: ReturnType<typeof axisOf>; readonly dearest: number }) {
  const cost = () => props.lane.status?.cost ?? 0
  return (
    <tr>
      <th class="name" scope="row">
        <Show when={props.lane.status} fallback={<bdi title={line(props.lane.name)}>{line(props.lane.name)}</bdi>}>
          {(status) => <Name status={status()} />}
        </Show>
      </th>
      <td class="start">
        <div class="track">
          <Index each={placed(props.lane, props.axis)}>
            {(bar) => (
              <span
                class={`piece ${bar().use} ${bar().tone}`}
                title={`${span(bar().ms)} ${USES[bar().use].word}`}
                style={{ left: `${bar().left}%`, width: `${bar().width}%` }}
              />
            )}
          </Index>
        </div>
        <p class="delays">
          <Index each={delays(props.lane.bars)}>
            {(each) => <span class={USES[each().use].tone}>{each().text}</span>}
          </Index>
          <Show when={mishaps(props.lane.entries)}>{(text) => <span>{text()}</span>}</Show>
        </p>
      </td>
      <td class="time">{props.lane.entries.length > 0 && timeWords(props.lane.ms, props.lane.entries)}</td>
      <Show when={props.dearest > 0}>
        <td class="cost">
          <div class="share" style={{ "--share": `${(100 * cost()) / props.dearest}%` }}>
            {dollars(cost())}
          </div>
        </td>
      </Show>
    </tr>
  )
}

function Lanes(props: { readonly lanes: readonly Lane[]; readonly heading: string; readonly first: number }) {
  const [chosen, setChosen] = createSignal<Order>()
  const [most, setMost] = createSignal(props.first)
  const dearest = createMemo(() => props.lanes.reduce((top, lane) => Math.max(top, lane.status?.cost ?? 0), 0))
  // Where not all fit, those that took most come first.
  const order = () => chosen() ?? (props.lanes.length <= props.first ? "start" : dearest() > 0 ? "cost" : "time")
  const shown = () => props.lanes.toSorted((a, b) => ORDERS[order()](a) - ORDERS[order()](b)).slice(0, most())
  const axis = createMemo(() => axisOf(props.lanes))
  const Sort = (column: { readonly by: Order; readonly children: string }) => (
    <th
      class={column.by}
      aria-sort={order() !== column.by ? undefined : column.by === "start" ? "ascending" : "descending"}
    >
      <button class="quiet" onClick={() => setChosen(column.by)}>
        {column.children}
      </button>
    </th>
  )
  return (
    <>
      <table class="lanes" aria-label={props.heading}>
        <thead>
          <tr>
            <th class="name">{props.heading}</th>
            <Sort by="start">{`When, over ${span(axis().ms)}`}</Sort>
            <Sort by="time">Work</Sort>
            <Show when={dearest() > 0}>
              <Sort by="cost">Cost</Sort>
            </Show>
          </tr>
        </thead>
        <tbody>
          <Each of={shown()} key={(lane) => lane.key}>
            {(lane) => <Row lane={lane()} axis={axis()} dearest={dearest()} />}
          </Each>
        </tbody>
      </table>
      <Show when={props.lanes.length > most()}>
        <button class="quiet" onClick={() => setMost(most() + 2 * LANES)}>
          Show more ({props.lanes.length - most()} hidden)
        </button>
      </Show>
    </>
  )
}

async function read(sessionID: string, signal: AbortSignal) {
  const all = await pages(
    (cursor) => call("timeline", { sessionID, limit: 250, cursor }, { signal }),
    (read) => read.length >= PAGES,
  ).catch((error) => (failedWith(error, "not_found") ? [] : Promise.reject(error)))
  const whole = !all.at(-1)?.cursor && !all.some((page) => page.damaged)
  return { entries: all.flatMap((page) => page.entries), whole }
}

/** Where the time and the money of a root or a subagent went: to the subagents below it, and to its own calls. */
export function Timeline(props: {
  readonly tree: Tree
  readonly sessionID: string
  readonly status?: Subagent.Status
}) {
  const { forest } = usePage()
  const below = createMemo(() => descendants(props.tree.sessions, props.sessionID))
  const children = createMemo(() => Map.groupBy(below(), (status) => status.parentID))

  /** A session's timeline has the runs of its children, so it is read again when the state of one of those changes. */
  const stampOf = (sessionID: string) => {
    const own = sessionID === props.sessionID ? props.status : undefined
    const all = [...(own ? [own] : []), ...(children().get(sessionID) ?? [])]
    const runs = all.map((each) => (each.state === "idle" ? each.lastActivity : [each.state, each.alerts?.length]))
    const period = all.some(isLive) && Math.floor(forest.now() / REREAD_MS)
    return JSON.stringify([runs, period, own?.tool?.name, own?.step?.writing, own?.tokens])
  }
  const readers = () => [...new Set([props.sessionID, ...children().keys()])]
  const kept = new Map<string, Awaited<ReturnType<typeof read>> & { stamp: string }>()
  const timeline = createReading(
    () => readers().map(stampOf),
    async (signal) => {
      const ids = readers()
      for (const id of ids) {
        const stamp = stampOf(id)
        // What is open grows from one moment, so all of it is read together.
        const last = kept.get(id)
        if (last?.stamp !== stamp || last.entries.some(isOpen)) kept.set(id, { ...(await read(id, signal)), stamp })
      }
      return { readings: new Map(ids.map((id) => [id, kept.get(id)!])), at: performance.now() }
    },
  )

  const own = () => timeline.value()?.readings.get(props.sessionID)
  const entries = createMemo(() => merged([...(timeline.value()?.readings.values() ?? [])].map((each) => each.entries)))
  const ageMs = () => Math.max(0, forest.now() - (timeline.value()?.at ?? Infinity))
  const runs = createMemo(() => (timeline.value() ? runLanes(below(), entries(), ageMs()) : []))
  const calls = createMemo(() => (props.status ? callLanes(props.status, entries(), ageMs(), !!own()?.whole) : []))
  const uses = createMemo(() => legend([...calls(), ...runs()].flatMap((lane) => lane.bars)))

  return (
    <section class="timeline" aria-label="Timeline">
      <h3>Timeline</h3>
      <Show when={timeline.error()}>{(error) => <p class="error">{line(error())}</p>}</Show>
      <Highlights of={highlights(entries(), below(), ageMs())} />
      <Show when={calls().length > 0}>
        <Lanes heading="Its own work" lanes={calls()} first={CALL_LANES} />
      </Show>
      <Show when={runs().length > 0}>
        <Lanes heading="Subagents" lanes={runs()} first={LANES} />
      </Show>
      <p class="legend">
        <Index each={uses()}>
          {(item) => (
            <span>
              <span class={`piece ${item().use} ${USES[item().use].tone}`} /> {item().text}
            </span>
          )}
        </Index>
      </p>
      <Show when={[...(timeline.value()?.readings.values() ?? [])].some((reading) => !reading.whole)}>
        <p class="muted">Some older work is not drawn. The command `subagent timeline` lists all that is stored.</p>
      </Show>
    </section>
  )
}
