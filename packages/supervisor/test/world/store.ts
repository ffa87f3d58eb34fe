// What outlives a server: opencode's sessions, messages, inboxes and jobs, and the plugin's keys.
import { DateTime, Effect } from "effect"

export const ROOT = "ses_root"
export const MODEL = { providerID: "lab", id: "m" }

export function makeStore(now) {
  const store = {
    sessions: new Map(),
    jobs: new Map(),
    keys: new Map(),
    /** Counts the writes, and so orders all that was stored. */
    order: 0,
    time: () => DateTime.makeUnsafe(now()),
    /** `admitted` is all that ever reached its inbox, and `cutAt` has the `order` at which runs failed or were stopped. */
    create(id, parentID?) {
      const time = { created: store.time(), updated: store.time() }
      const info = { id, parentID, agent: "general", title: id, cost: 0, tokens: {}, location: {}, time }
      store.sessions.set(id, { info, messages: [], inbox: [], admitted: [], claimed: false, cutAt: [] })
    },
    add: (id, message) =>
      store.sessions.get(id).messages.push({ id: `msg_${store.order}`, time: { created: store.time() }, ...message }),
  }
  store.create(ROOT)
  return store
}

/** The plugin's `storage`. A value goes through JSON, as it does in SQLite. */
export const storageOf = ({ store: { keys }, read, write }) => ({
  get: (key) => read(() => (keys.has(key) ? JSON.parse(keys.get(key)) : undefined), key),
  set: (key, value) => Effect.asVoid(write(() => keys.set(key, JSON.stringify(value)), key)),
  remove: (key) => Effect.asVoid(write(() => keys.delete(key), key)),
  scan: ({ prefix }) =>
    read(() => {
      const found = [...keys.keys()].filter((key) => key.startsWith(prefix)).toSorted()
      return { entries: found.map((key) => ({ key, value: JSON.parse(keys.get(key)) })) }
    }),
})
