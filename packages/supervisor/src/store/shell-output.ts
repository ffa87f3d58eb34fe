export * as ShellOutput from "./shell-output.js"

import { open, type FileHandle } from "node:fs/promises"
import { StringDecoder } from "node:string_decoder"
import { Effect, Schema, Semaphore } from "effect"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentText } from "../text.js"
import { SubagentRetry } from "./retry.js"
import { SubagentStorage } from "./storage.js"

// This is less than a page, because the end of a growing file moves, and so must never be split between two pages.
const TAIL: SubagentText.Size = { bytes: 24_000, lines: 1_000 }

/** The end of what a command has printed, for as long as its call has no result with that output. */
export interface Latest {
  readonly text: string
  /** It printed more before `text`. */
  readonly partial: boolean
  /** opencode's file with all of it. Absent once the command was killed, which deletes that file. */
  readonly file?: string
}

const Stored = Schema.Struct({
  file: Schema.optionalKey(Schema.String),
  killed: Schema.optionalKey(Schema.Struct({ text: Schema.String, partial: Schema.Boolean })),
})
const decode = SubagentStorage.decoder(Stored)

const folder = (sessionID: string) => `${sessionID}/shell/`
const key = (sessionID: string, messageID: string, callID: string) =>
  `${folder(sessionID)}${messageID}/${encodeURIComponent(callID)}/output`

const acquire = (file: string) => Effect.tryPromise(() => open(file))
const release = (handle: FileHandle) => Effect.promise(() => handle.close())

const tail = (handle: FileHandle) =>
  Effect.tryPromise(async () => {
    const { size } = await handle.stat()
    // The extra bytes hold what is left of a character that the start cuts, and `fit` drops them.
    const length = Math.min(size, TAIL.bytes + 4)
    const { buffer, bytesRead } = await handle.read(Buffer.alloc(length), 0, length, size - length)
    // The decoder holds back a character that the end cuts.
    const read = new StringDecoder().write(buffer.subarray(0, bytesRead))
    const text = SubagentText.fit(read, TAIL, "end")
    return { text, partial: text.length < read.length }
  })

export const make = Effect.gen(function* () {
  const storage = yield* SubagentStorage.make

  const read = Effect.fnUntraced(function* (entry: SubagentStorage.Entry): Effect.fn.Return<Latest | undefined> {
    const { file, killed } = (yield* decode(entry)) ?? {}
    if (file === undefined) return killed
    return yield* Effect.acquireUseRelease(acquire(file), tail, release).pipe(
      Effect.map((end) => ({ ...end, file })),
      Effect.orElseSucceed(() => undefined),
    )
  })

  const calls = (sessionID: string) =>
    Effect.map(storage.scan(folder(sessionID)), (entries) =>
      entries.map((entry) => {
        const [messageID = "", callID = ""] = entry.key.slice(folder(sessionID).length).split("/")
        return { entry, messageID, callID: decodeURIComponent(callID) }
      }),
    )

  return {
    /** The outputs that belong to these messages, by message ID and then by call ID. */
    of: Effect.fnUntraced(function* (sessionID: string, messageIDs: readonly string[]) {
      const found = new Map<string, Map<string, Latest | undefined>>()
      for (const { entry, messageID, callID } of yield* calls(sessionID))
        if (messageIDs.includes(messageID))
          found.set(messageID, new Map(found.get(messageID)).set(callID, yield* read(entry)))
      return found
    }),

    /**
     * The last `length` characters that a running or killed call printed. Undefined unless the call is a subagent's
     * shell command.
     */
    last: Effect.fnUntraced(function* (sessionID: string, callID: string, length: number) {
      const call = (yield* calls(sessionID)).findLast((each) => each.callID === callID)
      const latest = call && (yield* read(call.entry))
      return latest && SubagentText.tail(latest.text, length)
    }),
  }
})

interface Call {
  readonly key: string
  readonly handle: FileHandle
  value?: typeof Stored.Type
}

interface Shell {
  readonly sessionID: string
  readonly file: string
  readonly lock: Semaphore.Semaphore
  call?: Call
}

/**
 * Notes which file each shell call of a subagent prints to, since the stored call does not say. When opencode kills a
 * command, it deletes the file before it announces anything. So the file is held open, and its end is stored then.
 */
export const record = Effect.gen(function* () {
  const registry = yield* RunRegistry.Service
  const observer = yield* SessionObserver.Service
  const storage = yield* SubagentStorage.make
  const shells = new Map<unknown, Shell>()
  const eventually = yield* SubagentRetry.eventually

  // A write that is tried again stores what is true by then.
  const write = (call: Call, value: Call["value"]) => {
    call.value = value
    return eventually(Effect.suspend(() => (call.value ? storage.put(call.key, call.value) : storage.remove(call.key))))
  }

  const begin = Effect.fnUntraced(function* (shell: Shell, key: string) {
    if (shell.call) return
    shell.call = { key, handle: yield* acquire(shell.file) }
    yield* write(shell.call, { file: shell.file })
  })

  const end = Effect.fnUntraced(function* ({ call }: Shell, killed: boolean) {
    if (!call) return
    const keep = Effect.flatMap(tail(call.handle), (killed) => write(call, { killed }))
    yield* Effect.ensuring(killed ? keep : write(call, undefined), release(call.handle))
  })

  const forget = (id: unknown, killed: boolean) => {
    const shell = shells.get(id)
    shells.delete(id)
    return shell ? shell.lock.withPermit(end(shell, killed)) : Effect.void
  }

  yield* observer.each({
    "shell.created": ({ data: { info } }) => {
      const { sessionID } = info.metadata
      if (typeof sessionID === "string" && registry.get(sessionID)?.parentID)
        shells.set(info.id, { sessionID, file: info.file, lock: Semaphore.makeUnsafe(1) })
    },
    "session.tool.progress": ({ data }) => {
      const shell = shells.get(data.metadata.shellID)
      if (shell?.sessionID !== data.sessionID) return Effect.void
      return shell.lock.withPermit(begin(shell, key(data.sessionID, data.assistantMessageID, data.id)))
    },
    "shell.exited": ({ data }) => forget(data.id, data.status === "killed"),
    "session.deleted": ({ data }) =>
      Effect.forEach([...shells], ([id, shell]) =>
        shell.sessionID === data.sessionID ? forget(id, false) : Effect.void,
      ),
  })
  yield* Effect.addFinalizer(() =>
    Effect.forEach(shells.values(), ({ call }) => (call ? release(call.handle) : Effect.void)),
  )
})
