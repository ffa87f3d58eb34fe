// Runs in the web client, beside its own scripts. It finds its places by their `data-` attributes. Where a release has
// renamed one, that part of the client stays as on stock.
import { sessionAt } from "./address"
import { linkToPage, markDeleted, nameCalls, nameTargets, sessionLinks, STYLE } from "./paint"
import { connect, type Family } from "./server"

// It polls, because an event stream of its own would take one of the six connections that a browser has for all tabs.
const PAUSE = 2000

const deleted = new Set<string>()
const state: { family?: Family; changed: boolean; reading: boolean } = { changed: false, reading: false }
const server = connect(changed)

const onScreen = () => (state.family?.sessionID === sessionAt(location.pathname) ? state.family : undefined)

function paint() {
  const family = onScreen()
  nameCalls()
  if (family) nameTargets(family)
  markDeleted(deleted)
  linkToPage(family)
}

/** Whether to read the tree again. A session with no sign of subagents is read only once. */
function outdated() {
  if (document.hidden || !sessionAt(location.pathname)) return false
  const snapshot = onScreen()?.snapshot
  if (!snapshot) return state.changed
  if (snapshot.sessions.length === 0) return state.changed && sessionLinks().length > 0
  return state.changed || snapshot.tree.state !== "idle"
}

async function read(sessionID: string) {
  state.family = await server.family(sessionID)
  if (!state.family) return
  const known = new Set(state.family.snapshot.sessions.map((each) => each.sessionID))
  for (const id of new Set(sessionLinks().map((each) => each.sessionID)))
    if (!known.has(id) && (await server.isDeleted(id))) deleted.add(id)
}

async function follow() {
  if (state.reading) return
  state.reading = true
  while (outdated()) {
    state.changed = false
    // The web client says so itself when the server is gone.
    await read(sessionAt(location.pathname) ?? "").catch(() => (state.family = undefined))
    paint()
    await new Promise((resolve) => setTimeout(resolve, PAUSE))
  }
  state.reading = false
}

function changed() {
  state.changed = true
  void follow()
}

const observer = new MutationObserver(() => {
  paint()
  observer.takeRecords()
  changed()
})
observer.observe(document.body, { childList: true, characterData: true, subtree: true })
document.addEventListener("visibilitychange", changed)
document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }))
