export * as SubagentStorage from "./storage.js"

import { Effect, Option, Predicate, Schema } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { SubagentRetry } from "./retry.js"

// The stored format. It adds no table, column or migration, so stock opencode can open the same store. All is in this
// plugin's `storage`, and each value is JSON with `"version": 1`.
//
// <sessionID>/ledger
//   How a child was last launched, and the process that runs it. For each of its last 100 runs: the tool call, the
//   model, the failed tools, the ending, and the `stretch` of history that it covers, with the files changed in that.
//   Under `undelivered`, each result that its parent does not have yet.
//   Under `shells`, the processes of its running commands, by which a later server can end them.
// <sessionID>/draft/<messageID>/<n>
//   A checkpoint, `pieces: [{ part, offset, text }]`: what each part of a step gained since the checkpoint before. When
//   the step ends, the parts that opencode did not store replace them. The last 100 cut steps are kept.
//   A large checkpoint has its pieces in `packed`: see checkpoint.ts.
// <sessionID>/shell/<messageID>/<callID>/output
//   The `file` that a running shell prints to. Once the shell is `killed`, the last 24,000 bytes of its output.
// <sessionID>/fork/<random>
//   A fork of this session that a `server` is making, until the copy has its prompt.
// <sessionID>/undone/<messageID>
//   A notice that an undo is taking from this session, until it has been sent again.
// <sessionID>/changes
//   Each edit that a child made to a file, and its worktree: see changes/log.ts. The files' contents are not in the store.
// <sessionID>/staged
//   While an undo of this session's turns can be redone: when it was made, and the files that opencode restored.
// <sessionID>/deleted
//   The `cost` of the deleted subagents of this root.
//
// A session's keys go when it is deleted, or at our next start if stock opencode deleted it.

export const PLUGIN_ID = "opencode.tool.supervise"
const VERSION = 1
const PAGE = 500

export interface Entry {
  readonly key: string
  readonly value: unknown
}

/** Decodes a stored value. One that is corrupt or of another version is skipped with a warning. */
export const decoder = <A>(schema: Schema.Decoder<A>) => {
  const decode = Schema.decodeUnknownOption(schema)
  return ({ key, value }: Entry): Effect.Effect<A | undefined> => {
    const decoded = Predicate.hasProperty(value, "version") && value.version === VERSION ? decode(value) : Option.none()
    if (value === undefined || Option.isSome(decoded)) return Effect.succeed(Option.getOrUndefined(decoded))
    return Effect.as(Effect.logWarning("skipping unreadable subagent data", { key }), undefined)
  }
}

export const make = Effect.map(Host.Service, ({ storage }) => {
  /** Gives the entries whose key starts with `prefix` and passes `wanted`, in the order of their keys. */
  const scan = Effect.fnUntraced(function* (prefix: string, wanted: (entry: Entry) => boolean = () => true) {
    const found: Entry[] = []
    const at: { after?: string } = {}
    do {
      const page = yield* SubagentRetry.orDamaged(storage.scan({ prefix, after: at.after, limit: PAGE }), undefined)
      found.push(...(page?.entries.filter(wanted) ?? []))
      at.after = page?.next
    } while (at.after !== undefined)
    return found
  })

  return {
    scan,
    get: (key: string): Effect.Effect<Entry> =>
      Effect.map(SubagentRetry.orDamaged(storage.get(key), undefined), (value) => ({ key, value })),
    put: (key: string, value: object) => storage.set(key, { version: VERSION, ...value }),
    remove: storage.remove,
    /** Removes the keys that start with `prefix`, or only those of them that sort below `before`. */
    clear: (prefix: string, before?: string) =>
      Effect.flatMap(scan(prefix), (entries) =>
        Effect.forEach(entries, ({ key }) =>
          before === undefined || key < before ? storage.remove(key) : Effect.void,
        ),
      ).pipe(Effect.asVoid),
  }
})

/** Removes the keys of each session that is deleted. Those who listen before this can still read them. */
export const sweep = Effect.gen(function* () {
  const storage = yield* make
  const observer = yield* SessionObserver.Service
  yield* observer.each({ "session.deleted": ({ data }) => storage.clear(`${data.sessionID}/`) })
})
