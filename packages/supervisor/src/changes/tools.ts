export * as ChangesTools from "./tools.js"

import type { Stats } from "node:fs"
import fs from "node:fs/promises"
import os from "node:os"
import path from "node:path"
import type { Context } from "@opencode/plugin/effect/plugin"
import type { Tool } from "@opencode/schema/tool"
import { Effect, Exit } from "effect"
import { SubagentText } from "../text.js"
import { ToolFailure } from "../tool/failure.js"
import { CommandLine } from "./command-line.js"
import { ChangesContent, type Content } from "./content.js"
import type { ChangesView } from "./view.js"
import type { Locks } from "./locks.js"
import type { Change } from "./merge.js"

const PATCH_HEADER = /^\s*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm

/** During a longer command, a person is as likely to have saved the file that it names. */
const QUICK_MS = 5_000

/** Who changed a file, when no session's file tool did. */
export const UNKNOWN = "a person or a command"

interface Input {
  readonly path?: string
  readonly content?: string
  readonly patchText?: string
  readonly command?: string
}

/** The paths that a call may change. `whole` means that it does not depend on what the file holds. */
const targets = (tool: string, input: Input) =>
  tool === "patch"
    ? [...(input.patchText ?? "").matchAll(PATCH_HEADER)].map(([, verb, name = ""]) => ({
        name: name.trim(),
        whole: verb !== "Update File",
      }))
    : [{ name: input.path ?? "", whole: tool === "write" }]

/** A child's call that may change files. */
interface Call {
  /** The requests that the user has allowed for it. */
  readonly approved: Set<string>
  /** Those that need an ask in this try. Its files may change while one is open. */
  asked: string[]
  /** It was turned back before it wrote anything, and is made again after this. */
  again?: Effect.Effect<void, Tool.Error>
}

export interface Watcher {
  readonly locked: Locks
  /** What a child has seen. A root has no view, and is never refused. */
  readonly view: (sessionID: string) => Effect.Effect<ChangesView.View | undefined>
  /** Who gave a file this content, in words. It is `true` if this child did and has forgotten it in a restart. */
  readonly author: (sessionID: string, file: string, content: Content) => Effect.Effect<string | true>
  /** Searches longer for an author who is `UNKNOWN`. */
  readonly logged: (sessionID: string, file: string, content: Content) => Effect.Effect<string>
  /** `blind`: the child had not seen the rest of the file. */
  readonly wrote: (
    sessionID: string,
    file: string,
    change: Change & { readonly blind?: boolean },
  ) => Effect.Effect<void>
}

/** Wraps opencode's file tools, to record what each call changed and to refuse one that would destroy unseen work. */
export const install = Effect.fnUntraced(function* (ctx: Context, watcher: Watcher) {
  const resolve = (name: string) => path.resolve(ctx.location.directory, name.replace(/^~(?=\/|$)/, os.homedir()))
  // A file that we cannot look at is one that the tool will report on.
  const quietly = <T>(work: () => Promise<T>) => Effect.promise(() => work().catch(() => undefined))
  const real = (name: string) => ChangesContent.real(resolve(name))

  /** The file that a name leads to. */
  const look = (name: string): Promise<[string, Stats | undefined]> =>
    Promise.all([real(name), fs.stat(resolve(name)).catch(() => undefined)])

  const refusal = (file: string, author: string) =>
    `Nothing was changed. ${SubagentText.quote(path.relative(ctx.location.directory, file), 200)} was changed by ${author}, and you have not seen that. Read it again with the read tool. Then keep what is there, unless your task is to replace it.`

  const viewOf = ({ sessionID, messageID }: Tool.Context) =>
    Effect.map(watcher.view(sessionID), (view) => (view?.step(messageID), view))

  const open = new Map<string, Call>()
  const keyOf = (sessionID: string, callID?: string) => `${sessionID}/${callID}`

  const changing = Effect.fnUntraced(function* <A>(
    tool: string,
    input: Input,
    context: Tool.Context,
    execute: Effect.Effect<A, Tool.Error>,
  ) {
    const { sessionID, id } = context
    const whole = new Map<string, boolean>()
    for (const target of targets(tool, input)) {
      // A write follows a link, and a deletion removes the link itself.
      const end = yield* Effect.promise(() => real(target.name))
      const folder =
        end === resolve(target.name) ? path.dirname(end) : yield* Effect.promise(() => real(path.dirname(target.name)))
      for (const file of [path.join(folder, path.basename(target.name)), end])
        whole.set(file, whole.get(file) || target.whole)
    }
    const view = yield* viewOf(context)
    const call: Call = { approved: new Set(), asked: [] }
    const once = Effect.gen(function* () {
      const before = new Map<string, Content>()
      const current = new Set<string>()
      for (const file of whole.keys()) {
        const { content, info } = ChangesContent.readNow(file) ?? {}
        if (!content) continue
        before.set(file, content)
        if (!view) continue
        const same = input.content !== undefined && content.data?.bytes.equals(Buffer.from(input.content))
        const author = same || view.knows(file, info) || (yield* watcher.author(sessionID, file, content))
        if (author === true) current.add(file)
        else if (whole.get(file)) {
          const who = author === UNKNOWN ? yield* watcher.logged(sessionID, file, content) : author
          return yield* new ToolFailure({ message: refusal(file, who) })
        }
      }
      const record = Effect.fnUntraced(function* (exit: Exit.Exit<A, Tool.Error>) {
        open.delete(keyOf(sessionID, id))
        if (Exit.isFailure(exit) && (call.asked.length > 0 || call.again)) return
        for (const [file, from] of before) {
          const { content: to, info } = ChangesContent.readNow(file) ?? {}
          if (!to || to.id === from.id) continue
          // An edit that still applies shows the child nothing of what others did to the rest of the file.
          if (current.has(file)) view?.saw(file, info)
          else view?.missed(file)
          yield* watcher.wrote(sessionID, file, { from, to, blind: !current.has(file) || undefined })
        }
      })
      if (view) open.set(keyOf(sessionID, id), call)
      return yield* Effect.onExit(execute, record)
    })
    // A root's call runs as it does without us.
    if (!view) return yield* once
    while (true) {
      const exit = yield* Effect.exit(watcher.locked(whole.keys(), once))
      const { again } = call
      if (!again || Exit.isSuccess(exit)) return yield* exit
      yield* again
      // It came as far as the edit, so all that it had asked for before was allowed.
      for (const request of call.asked) call.approved.add(request)
      Object.assign(call, { again: undefined, asked: [] })
    }
  })

  const reading = Effect.fnUntraced(function* <A>(
    input: Input,
    call: Tool.Context,
    execute: Effect.Effect<A, Tool.Error>,
  ) {
    const view = yield* viewOf(call)
    if (!view) return yield* execute
    // The read does not wait for this. So of a file that changes meanwhile, it may have got either version.
    const [began, looking] = [Date.now(), look(input.path ?? "")]
    const result = yield* execute
    const [file, info] = yield* Effect.promise(() => looking)
    if (info && info.ctimeMs > began + 1 && info.ctimeMs < Date.now() + 1) view.missed(file)
    else view.read(file, info)
    return result
  })

  /** What such a command does to the files that it names, if the child knew them all, is the child's own doing. */
  const commanding = Effect.fnUntraced(function* <A>(
    input: Input,
    call: Tool.Context,
    execute: Effect.Effect<A, Tool.Error>,
  ) {
    const view = yield* viewOf(call)
    if (!view || !CommandLine.onlyWrites(input.command ?? "")) return yield* execute
    const named = yield* Effect.promise(() => Promise.all(CommandLine.words(input.command ?? "").map(look)))
    // It may copy or move one of them onto another.
    const known = named.every(([file, info]) => view.knows(file, info)) ? named.map(([file]) => file) : []
    const [began, key] = [Date.now(), keyOf(call.sessionID, call.id)]
    const own: Call = { approved: new Set(), asked: [] }
    open.set(key, own)
    const result = yield* Effect.ensuring(
      execute,
      Effect.sync(() => open.delete(key)),
    )
    // A person who is asked may save the file before they answer.
    for (const file of own.asked.length === 0 && Date.now() - began < QUICK_MS ? known : []) {
      const info = yield* quietly(() => ChangesContent.stat(file))
      const content = view.knows(file, info) ? undefined : yield* quietly(async () => ChangesContent.readAs(file, info))
      if (content && (yield* watcher.author(call.sessionID, file, content)) === UNKNOWN) view.saw(file, info)
    }
    return result
  })

  yield* ctx.tool.transform((editor) => {
    for (const name of ["write", "edit", "patch", "read", "shell"])
      editor.update(name, (tool) => {
        const stock = tool.execute
        tool.execute = (input, call) => {
          const execute = Effect.suspend(() => stock(input, call))
          if (name === "read") return reading(input, call, execute)
          return name === "shell" ? commanding(input, call, execute) : changing(name, input, call, execute)
        }
      })
  })

  /** An ask that never reached the rules was not answered, whatever it returns. */
  const asking = new Set<string>()
  const ask = Effect.fnUntraced(function* (request: Parameters<Context["permission"]["assert"]>[0]) {
    const key = keyOf(request.sessionID, request.source?.id)
    asking.add(key)
    yield* Effect.onError(ctx.permission.assert(request), () => Effect.sync(() => asking.delete(key)))
    if (asking.delete(key))
      return yield* new ToolFailure({ message: "Nothing was changed, because the user could not be asked. Tell them." })
  })

  // A tool decides what to write before it asks, and the file may change while the ask is open. No hook runs after an
  // ask. So this one turns the call back, to be asked for with no file locked and then made again.
  yield* ctx.permission.hook("evaluate", (event) =>
    Effect.sync(() => {
      const call = open.get(keyOf(event.sessionID, event.source?.id))
      asking.delete(keyOf(event.sessionID, event.source?.id))
      if (!call || event.effect === "deny") return
      const { sessionID, agent, action, resources, metadata, source } = event
      const key = JSON.stringify([action, resources])
      if (call.approved.has(key)) event.effect = "allow"
      const asks = event.effect === "ask"
      if (asks) call.asked.push(key)
      // What "always" would save for any other action is not in the event, so that ask stays opencode's.
      if (action !== "edit" || call.asked.length === 0) return
      const request = { sessionID, agent, action, resources, metadata, source, save: ["*"] }
      call.again = asks ? ask(request) : Effect.void
      event.effect = "deny"
    }),
  )
})
