// What the store says of a world that has come to rest, and the guarantees that it is held to.
import { ROOT } from "./store.js"

export const childrenOf = ({ store }, parentID?) =>
  [...store.sessions.values()]
    .filter(({ info }) => (parentID ? info.parentID === parentID : info.parentID))
    .map(({ info }) => info.id)

const parentOf = ({ store }, childID) => store.sessions.get(store.sessions.get(childID).info.parentID)

/** The calls of a child's parent that launched it, wrote to it or cancelled it. */
const callsOn = (world, childID) =>
  parentOf(world, childID)
    .messages.flatMap(({ content = [] }) => content)
    .filter((part) => part.type === "tool" && (part.childID ?? part.state.input.sessionID) === childID)

/** The results that a child's parent has of it, by its calls or by notices, in the order of their arrival. */
export function resultsOf(world, childID) {
  const returned = callsOn(world, childID).flatMap(({ name, order, state: { metadata, content, error } }) => {
    if (metadata?.status === "completed") return { order, text: content[0].text }
    return name === "subagent" && error?.type === "tool.execution" ? { order, text: error.message } : []
  })
  const notices = parentOf(world, childID)
    .admitted.filter(({ payload: { metadata } }) => metadata?.source === "subagent" && metadata.childID === childID)
    .map(({ id, order, payload }) => ({ id, order, text: payload.text, state: payload.metadata.state }))
  return [...returned, ...notices].toSorted((a, b) => a.order - b.order)
}

/** The numbers of the answers in a text. They count up across the world. */
export const answersIn = (text) => Array.from(text.matchAll(/\[answer (\d+)\]/g), ([, number]) => Number(number))

/** All that shows that a session's work or its result is still under way. A claimed session keeps its owner. */
export const leftovers = ({ store, server }) =>
  [...store.sessions].flatMap(([id, { claimed }]) => {
    const { owner, starting, undelivered = {} } = JSON.parse(store.keys.get(`${id}/ledger`) ?? "{}")
    const open =
      Object.values(undelivered).some(({ notice }) => notice || !claimed) || ((owner || starting) && !claimed)
    return [
      server.runs.has(id) && `${id} runs`,
      server.registry.get(id) && `${id} is in the registry`,
      open && `${id} has an open ledger`,
    ].filter(Boolean)
  })

/** Whether its parent, or a stop above its parent, has given up its result. */
function isGivenUp(world, childID) {
  const parent = parentOf(world, childID)
  const calls = callsOn(world, childID)
  const { messages, inbox } = world.store.sessions.get(childID)
  // The parent sees that such a call was cut. A child that had not finished stays as the crash left it.
  const cut = calls.some(({ state }) => state.status !== "completed" && state.error?.type !== "tool.execution")
  const finished = inbox.length === 0 && ["succeeded", "failed"].includes(messages.at(-1)?.outcome)
  if (calls.some(({ name }) => name === "subagent_cancel") || (cut && world.crashed.length > 0 && !finished))
    return true
  return parent.info.id !== ROOT && (world.stopped.has(parent.info.id) || isGivenUp(world, parent.info.id))
}

function brokenFor(world, childID) {
  const child = world.store.sessions.get(childID)
  const parent = parentOf(world, childID)
  const calls = callsOn(world, childID)
  const results = resultsOf(world, childID)
  const prompts = child.admitted.filter(({ type }) => type === "user")
  const launch = prompts.findLast(({ payload }) => !payload.metadata?.typed)
  const told = results.flatMap(({ text }) => answersIn(text))
  const answered = child.messages.flatMap(({ finish, content }) =>
    finish === "stop" ? answersIn(content[0].text) : [],
  )
  const stopped = world.stopped.has(childID)
  const owed = !isGivenUp(world, childID)
  const inBackground = calls.every(({ name, state }) => name !== "subagent" || state.input.background)
  // A parent that is interrupted, or whose own run fails, reads its inbox at its next turn. So does one whose
  // server crashes again while it starts.
  const lastCut = Math.max(0, ...parent.cutAt, ...world.crashed.slice(1))
  // Nor does a cancel wake it that had to be rebuilt after a crash.
  const wakes = ({ order, state }) =>
    order > lastCut && !(state === "cancelled" && world.crashed.length > 0 && !stopped)
  const unread = results.filter(wakes).some(({ id }) => parent.inbox.some((item) => item.id === id))
  return [
    owed && launch && !(results.at(-1)?.order > launch.order) && "has no result for its last task",
    owed && answered.some((each) => !told.includes(each)) && "has an answer that its parent lacks",
    new Set(told).size < told.length && "has an answer that its parent got twice",
    results.length > prompts.length && childrenOf(world, childID).length === 0 && "has more results than tasks",
    told.some((each, index) => each < told[index - 1]) && "has results out of order",
    owed && inBackground && unread && "has a result that did not wake its parent",
  ].flatMap((fault) => (fault ? `${childID} ${fault}` : []))
}

/** The guarantees that are broken, for these children or for all. */
export const broken = (world, children = childrenOf(world)) => [
  ...children.flatMap((id) => brokenFor(world, id)),
  ...leftovers(world),
  ...world.errors,
]
