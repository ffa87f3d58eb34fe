/** @jsxImportSource solid-js */
import { createMemo, createSignal, Index, Show } from "solid-js"
import type { Subagent } from "#api/subagent"
import { descendants } from "#view/family"
import { pages } from "#view/pages"
import { dollars, dotted, span } from "#view/text"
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

/** How many pages of one session's timeline are read, newest first. */
const PAGES = 20

const ORDERS = {
  start: (lane: Lane) => lane.bars[0]?.from ?? Number.MAX_SAFE_INTEGER,
  time: (lane: Lane) => -lane.ms,
  cost: (lane: Lane) => -(lane.status?.cost ?? 0),
}
type Order = keyof typeof ORDERS

function Lanes(props: { readonly lanes: readonly Lane[]; readonly heading: string }) {
  const [chosen, setChosen] = createSignal<Order>()
  const [most, setMost] = createSignal(LANES)
  const dearest = createMemo(() => props.lanes.reduce((top, lane) => Math.max(top, lane.status?.cost ?? 0), 0))
  // Where not all fit, those that took most come first.
  const order = () => chosen() ?? (props.lanes.length <= LANES ? "start" : dearest() > 0 ? "cost" : "time")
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
            <Sort by="start">{`When, over ${span(axis().ms)} of work`}</Sort>
            <Sort by="time">Time</Sort>
            <Show when={dearest() > 0}>
              <Sort by="cost">Cost</Sort>
            </Show>
          </tr>
        </thead>
        <tbody>
          <Each of={shown()} key={(lane) => lane.key}>
            {(lane) => (
              <tr>
                <th class="name" scope="row">
                  <Show when={lane().status} fallback={<bdi>{line(lane().name)}</bdi>}>
                    {(status) => (
                      <Link to={status().sessionID}>
                        <Icon status={status()} /> <bdi>{titleOf(lane().name)}</bdi>
                      </Link>
                    )}
                  </Show>
                </th>
                <td class="start">
                  <div class="track">
                    <Index each={placed(lane(), axis())}>
                      {(bar) => (
                        <span
                          class={bar().tone}
                          title={dotted(span(bar().ms), line(bar().note))}
                          style={{ left: `${bar().left}%`, width: `${bar().width}%` }}
                        />
                      )}
                    </Index>
                  </div>
                </td>
                <td class="time">{lane().bars.length > 0 && span(lane().ms)}</td>
                <Show when={dearest() > 0}>
                  <td class="cost">
                    <div class="share" style={{ "--share": `${(100 * (lane().status?.cost ?? 0)) / dearest()}%` }}>
                      {dollars(lane().status?.cost ?? 0)}
                    </div>
                  </td>
                </Show>
              </tr>
            )}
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
  return { entries: all.flatMap((page) => page.entries), whole, at: performance.now() }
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

  /** A session's timeline has the runs of its children, so it is read again when one of those starts or ends. */
  const stampOf = (sessionID: string) => {
    const runs = (children().get(sessionID) ?? []).map((each) =>
      each.state === "idle" ? each.lastActivity : each.state,
    )
    const own = sessionID === props.sessionID ? props.status : undefined
    return JSON.stringify([runs, own?.state, own?.tool?.name, own?.step?.writing, own?.tokens])
  }
  const readers = () => [...new Set([props.sessionID, ...children().keys()])]
  const kept = new Map<string, Awaited<ReturnType<typeof read>> & { stamp: string }>()
  const timeline = createReading(
    () => readers().map(stampOf),
    async (signal) => {
      const ids = readers()
      for (const id of ids) {
        const stamp = stampOf(id)
        if (kept.get(id)?.stamp !== stamp) kept.set(id, { ...(await read(id, signal)), stamp })
      }
      return new Map(ids.map((id) => [id, kept.get(id)!]))
    },
  )

  const ageOf = (reading: { at: number }) => Math.max(0, forest.now() - reading.at)
  const runs = createMemo(() =>
    [...children()].flatMap(([parentID, statuses]) => {
      const reading = timeline.value()?.get(parentID)
      return reading ? runLanes(statuses, reading.entries, ageOf(reading)) : []
    }),
  )
  const calls = createMemo(() => {
    const reading = timeline.value()?.get(props.sessionID)
    return props.status && reading ? callLanes(props.status, reading.entries, ageOf(reading), reading.whole) : []
  })

  return (
    <section aria-label="Timeline">
      <h3>Timeline</h3>
      <Show when={timeline.error()}>{(error) => <p class="error">{line(error())}</p>}</Show>
      <Show when={calls().length > 0}>
        <Lanes heading="Its own work" lanes={calls()} />
      </Show>
      <Show when={runs().length > 0}>
        <Lanes heading="Subagents" lanes={runs()} />
      </Show>
      <p class="legend">
        <span class="info">at work</span>
        <span class="success">done</span>
        <span class="warning">held up</span>
        <span class="error">stuck or failed</span>
        <span class="muted">stopped</span>
      </p>
      <Show when={[...(timeline.value()?.values() ?? [])].some((reading) => !reading.whole)}>
        <p class="muted">Some older work is not drawn. The command `subagent timeline` lists all that is stored.</p>
      </Show>
    </section>
  )
}
