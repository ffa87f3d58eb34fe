export * as SubagentDraft from "./draft.js"

import type { SessionMessage } from "@opencode/schema/session-message"
import { Context, Effect, FiberSet, Layer, Semaphore } from "effect"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunRegistry } from "../run/registry.js"
import { SubagentHistory } from "../read/history.js"
import { SubagentCheckpoint } from "./checkpoint.js"
import { SubagentRetry } from "./retry.js"
import { SubagentStorage } from "./storage.js"

// A crash may lose at most two seconds of a draft, and a busy server can already be a second behind its streams.
// So it is saved at the first tick at which some of it has waited for this many milliseconds.
const CHECKPOINT_AFTER = 400
const KEPT_STEPS = 100
const GAP = "[part of this text could not be read back]"

/** What a step streamed and the store lacks, by `text:<n>`, `reasoning:<n>` or `tool:<call ID>`. */
export type Draft = ReadonlyMap<string, string>

export interface Drafted {
  readonly message: SessionMessage.Info
  readonly draft?: Draft
}

/** Joins pieces in the order they were written. A hole left by a skipped checkpoint is marked. */
export function assemble(pieces: readonly SubagentCheckpoint.Piece[]): Draft {
  const parts = new Map<string, { text: string; end: number }>()
  for (const piece of pieces) {
    const known = (piece.offset > 0 && parts.get(piece.part)) || { text: "", end: 0 }
    const text = known.text + (piece.offset === known.end ? "" : GAP) + piece.text
    parts.set(piece.part, { text, end: piece.offset + piece.text.length })
  }
  return new Map([...parts].map(([part, { text }]) => [part, text]))
}

// A stream can stop between the two halves of an emoji. In a call's input they may be two `\u` escapes.
const HALF = /\p{Surrogate}/gu
const ESCAPED_HALF = /(?<!\\)((?:\\\\)*)\\ud[89ab][\da-f]{2}(?:\\(?:u[\da-f]{0,3})?)?$/i

/** Half a character would become U+FFFD in a file, and a provider refuses a request that has one. */
function withoutHalves(part: string, text: string): string {
  const whole = text.isWellFormed() ? text : text.replace(HALF, "")
  return part.startsWith("tool:") && whole.slice(-12).includes("\\u") ? whole.replace(ESCAPED_HALF, "$1") : whole
}

/** What can be saved of a text that may go on: a first half at its end waits for the second. */
const settled = (text: string) => (/[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(0, -1) : text)

/** opencode stores the text of a cut step as it came. */
function withWholeTexts(message: SessionMessage.Info): SessionMessage.Info {
  if (message.type !== "assistant") return message
  const content = message.content.map((part) =>
    part.type === "tool" ? part : { ...part, text: withoutHalves(part.type, part.text) },
  )
  return { ...message, content }
}

/** Each part of a step, with its key in a draft. */
export function parts(message: SessionMessage.Assistant) {
  const seen = { text: 0, reasoning: 0 }
  return message.content.map((part) => ({
    part,
    key: part.type === "tool" ? `tool:${part.id}` : `${part.type}:${seen[part.type]++}`,
  }))
}

const lacksSomething = (message: SessionMessage.Info) =>
  message.type === "assistant" &&
  message.content.some((part) => (part.type === "tool" ? SubagentHistory.isCut(part) : part.text === ""))

interface Step {
  readonly sessionID: string
  readonly prefix: string
  readonly messageID: string
  readonly parts: Map<string, { text: string; unsaved: string; stored: boolean }>
  readonly lock: Semaphore.Semaphore
  checkpoints: number
  /** Since when it has text that no checkpoint has taken. */
  unsavedAt?: number
  /** A checkpoint of it has been begun. */
  saving?: boolean
}

const isStored = (step: Step) => [...step.parts.values()].every(({ stored }) => stored)

export interface Interface {
  /** What has arrived of the input of a call that is being written. */
  readonly input: (sessionID: string, callID: string) => string
  /** Runs `load`, and adds to each message what it streamed that the store lacks. */
  readonly attach: <A extends { readonly messages: readonly SessionMessage.Info[] }, E>(
    sessionID: string,
    load: Effect.Effect<A, E>,
  ) => Effect.Effect<A & { readonly drafted: Drafted[] }, E>
}

export class Service extends Context.Service<Service, Interface>()("@opencode/Supervisor/Draft") {}

/**
 * Keeps what a descendant is streaming. The store gets a text only when it ends, and drops a tool input that never
 * becomes a call, so a hang, a cut or a crash would otherwise lose both.
 */
export const layer = Layer.effect(
  Service,
  Effect.gen(function* () {
    const host = yield* Host.Service
    const observer = yield* SessionObserver.Service
    const registry = yield* RunRegistry.Service
    const storage = yield* SubagentStorage.make
    const steps = new Map<string, Step>()
    /** The steps that have ended, until the store has taken their drafts. */
    const closing = new Set<Step>()
    const stepsOf = (sessionID: string) =>
      [steps.get(sessionID), ...closing].filter((step): step is Step => step?.sessionID === sessionID)
    const folder = (sessionID: string, messageID?: string) => `${sessionID}/draft/${messageID ? `${messageID}/` : ""}`
    const key = (step: Step, checkpoint: number) => step.prefix + String(checkpoint).padStart(8, "0")

    const save = (step: Step) =>
      step.lock.withPermit(
        Effect.gen(function* () {
          const pieces = [...step.parts]
            .filter(([, { stored, unsaved }]) => !stored && settled(unsaved) !== "")
            .map(([part, { text, unsaved }]) => ({
              part,
              offset: text.length - unsaved.length,
              text: settled(unsaved),
            }))
          if (pieces.length === 0) return
          step.saving = true
          yield* storage.put(key(step, step.checkpoints), SubagentCheckpoint.pack(pieces))
          step.checkpoints++
          for (const piece of pieces) {
            const part = step.parts.get(piece.part)
            if (part) part.unsaved = part.unsaved.slice(piece.text.length)
          }
        }),
      )

    yield* Effect.addFinalizer(() =>
      Effect.forEach([...steps.values(), ...closing], (step) => SessionObserver.guard(() => save(step))),
    )
    const fork = yield* FiberSet.makeRuntime()
    // A silent stream brings no next checkpoint, so one that the store refuses has to be tried again.
    const write = yield* SubagentRetry.eventually

    const append = (sessionID: string, name: string, text: string) => {
      const step = steps.get(sessionID)
      if (!step) return
      const part = step.parts.get(name) ?? { text: "", unsaved: "", stored: false }
      step.parts.set(name, part)
      part.text += text
      part.unsaved += text
      step.unsavedAt ??= registry.now().wall
    }

    registry.eachTick(({ wall }) => {
      for (const step of steps.values()) {
        if (Math.abs(wall - (step.unsavedAt ?? wall)) < CHECKPOINT_AFTER) continue
        step.unsavedAt = undefined
        if (!isStored(step)) fork(write(save(step)))
      }
    })

    const markStored = (sessionID: string, name: string) => {
      const part = steps.get(sessionID)?.parts.get(name)
      if (part) part.stored = true
    }

    const dropOldest = Effect.fnUntraced(function* (sessionID: string) {
      const keys = (yield* storage.scan(folder(sessionID))).map(({ key }) => key)
      const oldestKept = [...new Set(keys.map((each) => each.slice(0, each.lastIndexOf("/") + 1)))].at(-KEPT_STEPS)
      if (oldestKept) yield* storage.clear(folder(sessionID), oldestKept)
    })

    const forget = (step: Step) => {
      step.parts.forEach((part) => (part.stored = true))
      closing.delete(step)
    }

    // Replaces the step's checkpoints with the parts that the store did not get. Mostly there are none of either.
    const close = (step: Step) =>
      Effect.gen(function* () {
        const pieces = [...step.parts]
          .filter(([, part]) => !part.stored)
          .map(([part, { text }]) => ({ part, offset: 0, text: settled(text) }))
        const last = key(step, step.checkpoints)
        if (pieces.length > 0) yield* Effect.andThen(storage.put(last, { pieces }), dropOldest(step.sessionID))
        forget(step)
        // A long step has many, and the next step need not wait until they are gone.
        const spent = Array.from({ length: step.checkpoints }, (_, index) => storage.remove(key(step, index)))
        if (spent.length > 0) fork(write(Effect.all(spent, { discard: true })))
      }).pipe(step.lock.withPermit)

    host.tap("input", ({ sessionID, callID, text }) => append(sessionID, `tool:${callID}`, text))

    const end = ({ data: { sessionID } }: { readonly data: { readonly sessionID: string } }) => {
      const step = steps.get(sessionID)
      if (!step) return undefined
      steps.delete(sessionID)
      if (!step.saving && isStored(step)) return undefined
      closing.add(step)
      return write(close(step))
    }

    const begin = (sessionID: string, messageID: string) => {
      if (!registry.get(sessionID)?.parentID || steps.get(sessionID)?.messageID === messageID) return undefined
      // The step before is still open if opencode could not store its end.
      const ended = end({ data: { sessionID } })
      const prefix = folder(sessionID, messageID)
      const lock = Semaphore.makeUnsafe(1)
      steps.set(sessionID, { sessionID, prefix, messageID, parts: new Map(), lock, checkpoints: 0 })
      return ended
    }

    yield* observer.each({
      "session.step.started": ({ data }) => begin(data.sessionID, data.assistantMessageID),
      "session.text.delta": ({ data }) => append(data.sessionID, `text:${data.ordinal}`, data.delta),
      "session.reasoning.delta": ({ data }) => append(data.sessionID, `reasoning:${data.ordinal}`, data.delta),
      "session.text.ended": ({ data }) => markStored(data.sessionID, `text:${data.ordinal}`),
      "session.reasoning.ended": ({ data }) => markStored(data.sessionID, `reasoning:${data.ordinal}`),
      // Some providers send an input in one piece, with no deltas.
      "session.tool.input.ended": ({ data: { sessionID, id, text } }) => {
        const streamed = steps.get(sessionID)?.parts.get(`tool:${id}`)?.text.length ?? 0
        if (text.length > streamed) append(sessionID, `tool:${id}`, text.slice(streamed))
      },
      "session.tool.called": ({ data }) => markStored(data.sessionID, `tool:${data.id}`),
      "session.step.ended": end,
      "session.step.failed": end,
      "session.execution.succeeded": end,
      "session.execution.failed": end,
      "session.execution.interrupted": end,
      "session.deleted": ({ data }) => {
        stepsOf(data.sessionID).forEach(forget)
        steps.delete(data.sessionID)
      },
    })

    const stored = Effect.fnUntraced(function* (sessionID: string, messageID: string) {
      const rows = yield* storage.scan(folder(sessionID, messageID))
      const checkpoints = yield* Effect.forEach(rows, SubagentCheckpoint.read)
      return assemble(checkpoints.flat())
    })

    const attach: Interface["attach"] = Effect.fnUntraced(function* (sessionID, load) {
      // A step can end, and another begin, while the messages load.
      const before = stepsOf(sessionID)
      const loaded = yield* load
      const open = [...before, ...stepsOf(sessionID)]
      const drafted = yield* Effect.forEach(loaded.messages.map(withWholeTexts), (message): Effect.Effect<Drafted> => {
        if (!lacksSomething(message)) return Effect.succeed({ message })
        const step = open.find((each) => each.messageID === message.id)
        const texts = step
          ? Effect.succeed(new Map([...step.parts].map(([name, part]) => [name, part.text])))
          : stored(sessionID, message.id)
        return Effect.map(texts, (found) => ({
          message,
          draft: new Map([...found].map(([name, text]) => [name, withoutHalves(name, text)])),
        }))
      })
      return { ...loaded, drafted }
    })

    return Service.of({
      attach,
      input: (sessionID, callID) => steps.get(sessionID)?.parts.get(`tool:${callID}`)?.text ?? "",
    })
  }),
)
