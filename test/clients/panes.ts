import { isRunEnd, sessionOf } from "#lab/wire"

// Models of the rules by which the status plugins of terminal panes light up. Each takes the events of one tree and
// the ID of its root, and gives "working", "waiting" or "done". The plugins themselves are not run.

const started = (event) => event.type === "session.execution.started"
const opens = (event) => event.type === "permission.asked" || event.type === "form.created"
const closes = (event) => ["permission.replied", "form.replied", "form.cancelled"].includes(event.type)
const askOf = ({ data }) => data.form?.id ?? data.requestID ?? data.id
const statusOf = (event) => event.type === "session.status" && event.data.status.type

const openAsks = (events) =>
  events.filter(opens).filter((ask) => !events.some((event) => closes(event) && askOf(event) === askOf(ask)))

const mostUrgent = (lights) => ["waiting", "working"].find((light) => lights.includes(light)) ?? "done"

/** herdr's integration 13, in herdrdev/herdr: the root's runs, and an open ask of any session. */
function herdr(events, rootID) {
  const last = events.findLast((event) => sessionOf(event) === rootID && (started(event) || isRunEnd(event)))
  if (openAsks(events).length > 0 || last?.type === "session.execution.failed") return "waiting"
  return last && started(last) ? "working" : "done"
}

/** The port to opencode 2 in warpdotdev/opencode-warp at ae2f893. It drops every event of a subagent. */
function warp(events, rootID) {
  const own = events.filter((event) => sessionOf(event) === rootID)
  const last = own.findLast((event) => started(event) || isRunEnd(event) || opens(event) || closes(event))
  if (!last || isRunEnd(last)) return "done"
  return opens(last) ? "waiting" : "working"
}

/** workmux's plugin for opencode 2, in raine/workmux at 8360870. An end or an `idle` holds until the next start. */
function workmux(events) {
  const lights = [...new Set(events.map(sessionOf))].map((id) => {
    const own = events.filter((event) => sessionOf(event) === id)
    const run = own.slice(own.findLastIndex(started))
    if (!run.some(started) || run.some((event) => isRunEnd(event) || statusOf(event) === "idle")) return "done"
    return openAsks(run).length > 0 ? "waiting" : "working"
  })
  return mostUrgent(lights)
}

/** A light for each session, from its statuses and asks. After an `idle`, a `busy` counts only once `arms` has been. */
function byStatus(events, arms) {
  const lights = new Map()
  const deaf = new Set()
  for (const event of events) {
    const id = sessionOf(event)
    if (arms(event)) deaf.delete(id)
    const resumes = (statusOf(event) === "busy" || closes(event)) && !deaf.has(id)
    const light = (opens(event) && "waiting") || (statusOf(event) === "idle" && "done") || (resumes && "working")
    if (!light) continue
    if (light === "done") deaf.add(id)
    lights.delete(id)
    lights.set(id, light)
  }
  return [...lights.values()]
}

/** workmux's plugin for opencode 1, as people port it: the last change in any session wins. */
const port = (events) => byStatus(events, (event) => event.type === "session.inbox.delivered").at(-1) ?? "done"

/** That port, with the two changes that docs/clients.md names. */
const mendedPort = (events) => mostUrgent(byStatus(events, started))

/** The lines of docs/clients.md. */
function tree(events) {
  const state = events.findLast((event) => event.type === "rpc.subagent.tree")?.data.state
  return { needs_input: "waiting", working: "working" }[state] ?? "done"
}

export const panes = { herdr, warp, workmux, port, mendedPort, tree }
