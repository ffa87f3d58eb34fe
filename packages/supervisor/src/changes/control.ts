export * as ChangesControl from "./control.js"

import path from "node:path"
import { Effect } from "effect"
import type { Subagent } from "#api/subagent"
import { SubagentAccess } from "../control/access.js"
import { refuse, type Actor } from "../control/actor.js"
import { SubagentStop } from "../control/stop.js"
import { SubagentWork } from "../control/work.js"
import { Host } from "../host/host.js"
import { SubagentRules } from "../policy/rules.js"
import { SubagentFamily } from "../store/family.js"
import type { SubagentRows } from "../store/rows.js"
import { SubagentText } from "../text.js"
import { Changes } from "./changes.js"
import { ChangesChoice, type Choice } from "./choice.js"
import { ChangesContent } from "./content.js"
import { ChangesError } from "./error.js"
import { ChangesLog } from "./log.js"
import { ChangesMove, type Step } from "./move.js"
import { ChangesNotice } from "./notice.js"
import { ChangesReport } from "./report.js"
import { ChangesWatch } from "./watch.js"
import { ChangesWorktree } from "./worktree.js"

export const ACTION = "subagent_changes"

type Input = Choice & { readonly sessionID: string }

const WHO = { user: "The user", plugin: "A plugin", policy: "The supervisor", agent: "An agent above you" }

/** A file as the permission rules of a session in this directory name it. */
const resourceOf = (directory: string, file: Pick<ChangesLog.Edit, "root" | "path">) =>
  path.relative(directory, ChangesLog.fileOf(file)).replaceAll("\\", "/")

const refusing = <A, E, R>(effect: Effect.Effect<A, E | ChangesError, R>) =>
  Effect.mapError(effect, (error) => (error instanceof ChangesError ? refuse("invalid", error.message) : error))

/** Diff, undo and apply, for whoever may reach the child. */
export const make = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const changes = yield* Changes.Service
  const family = yield* SubagentFamily.Service
  const tell = yield* ChangesNotice.teller
  const access = yield* SubagentAccess.make
  const work = yield* SubagentWork.make
  const stop = yield* SubagentStop.make

  /** An agent needs the right to edit each file, as if it wrote them itself. */
  const permit = Effect.fnUntraced(function* (
    actor: Actor,
    row: SubagentRows.Row,
    verb: string,
    steps: readonly Step[],
  ) {
    const { call } = actor
    if (!call) return
    const paths = ChangesChoice.paths(steps)
    const metadata = { ...SubagentAccess.about(row), action: verb, paths, shell: ChangesChoice.doubtful(steps) }
    yield* access.permit(actor, ACTION, SubagentAccess.agentOf(row), metadata)
    const here = yield* Effect.promise(() => ChangesContent.real(ctx.location.directory))
    const resources = new Set(steps.map(({ edit }) => resourceOf(here, edit)))
    if (resources.size === 0) return
    const source = { type: "tool" as const, messageID: call.messageID, id: call.id }
    const request = {
      sessionID: call.sessionID,
      agent: call.agent,
      action: "edit",
      resources: [...resources],
      save: ["*"],
      source,
    }
    yield* Effect.mapError(ctx.permission.assert(request), (error) =>
      refuse(
        "denied",
        `No file was changed, because you may not edit all of ${ChangesMove.named(paths)}. ${error.message}`,
      ),
    )
  })

  /** A diff has lines that no model has seen, so an agent gets it only for files that it may read without an ask. */
  const unreadable = Effect.fnUntraced(function* ({ call }: Actor, paths: readonly string[]) {
    if (!call || paths.length === 0) return []
    const { root, directory } = yield* Effect.promise(() => ChangesWatch.placeOf(ctx.location))
    const closed = (some: readonly string[]) => {
      const resources = some.map((each) => resourceOf(directory, { root, path: each }))
      const request = { sessionID: call.sessionID, agent: call.agent, action: "read", resources }
      return Effect.map(SubagentRules.verdict(ctx, request), (verdict) => verdict !== "allow")
    }
    return (yield* closed(paths)) ? yield* Effect.filter(paths, (each) => closed([each])) : []
  })

  /** An agent's ask lists the doubtful files, so approving it agrees to them. */
  const decide = Effect.fnUntraced(function* (
    actor: Actor,
    row: SubagentRows.Row,
    out: "undo" | undefined,
    input: Input,
  ) {
    const known = ChangesReport.ofLastUndo(row.id, yield* changes.steps(row.id, ChangesReport.current))
    yield* ChangesChoice.refuseUnknown(known, input)
    const due = known.filter(({ edit }) => !edit.out === !!out)
    const again = yield* changes.lapsed(ChangesChoice.repeatable(known, out).map((step) => ({ ...step, out })))
    const moving = [...again, ...due.map((step) => ({ ...step, out }))]
    // A file whose edits cancel out is in no list, so nobody could agree to undo it.
    const moot = new Set(ChangesChoice.doubtful(moving))
    for (const listed of yield* changes.filesOf(moving.filter(({ edit }) => moot.has(edit.path))))
      moot.delete(listed.path)
    const all = moving.filter(({ edit }) => !moot.has(edit.path))
    const steps = yield* ChangesChoice.settle(
      all,
      actor.call ? { ...input, agreed: ChangesChoice.doubtful(all) } : input,
    )
    yield* changes.check(row.id, steps)
    return steps
  })

  const halt = Effect.fnUntraced(function* (actor: Actor, row: SubagentRows.Row) {
    const found = yield* work.survey(row.id)
    if (SubagentWork.isEmpty(found)) return []
    const notes = yield* SubagentAccess.takeOver(found.claimed)
    const { left } = yield* stop.subtree(actor, row.id)
    if (left.running.length + left.claimed.length + left.shells.length === 0) return ["It was stopped first.", ...notes]
    return yield* refuse("invalid", `No file was changed, because ${row.id} could not be stopped. Try again.`)
  })

  /** Says where the files are, unless that is the checkout of the caller, or for a person that of the root. */
  const whereabouts = Effect.fnUntraced(function* ({ call }: Actor, row: SubagentRows.Row, steps: readonly Step[]) {
    const viewer = call?.sessionID ?? (yield* family.get(row.id))?.rootID
    const { directory: here } = (viewer && (yield* family.get(viewer))?.location) || ctx.location
    const root = yield* Effect.promise(() => ChangesWorktree.top(here).catch(() => ChangesContent.real(here)))
    const others = new Set(steps.map(({ edit }) => edit.root).filter((each) => each !== root))
    const owner = yield* changes.isolatedAbove(row.id)
    const { directory } = (owner && (yield* changes.worktreeOf(owner))) || {}
    return [...others].map((each) =>
      each === directory
        ? `That changed only the worktree of ${owner}. Apply that subagent to change the project.`
        : `That changed the checkout in ${SubagentText.json(each)}.`,
    )
  })

  const done = Effect.fnUntraced(function* (
    actor: Actor,
    row: SubagentRows.Row,
    verb: "undone" | "applied",
    steps: readonly Step[],
    notes: readonly string[] = [],
  ) {
    const partial = yield* changes.partial(row.id)
    const files = yield* changes.move(row.id, steps, verb === "applied")
    const did =
      verb === "undone" ? "undid this subagent's changes to" : "put this subagent's changes into the project, in"
    if (files.length > 0 && actor.call?.sessionID !== row.parentID)
      yield* tell(row, verb, ChangesNotice.moved(`${WHO[actor.by]} ${did}`, files))
    const unseen = partial ? [`It may have made changes that could not be seen. Those were not ${verb}.`] : []
    const where = files.length > 0 ? yield* whereabouts(actor, row, steps) : []
    return { files, notes: [...notes, ...where, ...unseen] } satisfies Subagent.Moved
  })

  return {
    halt,
    tell,

    changes: Effect.fn("ChangesControl.changes")(function* (
      actor: Actor,
      sessionID: string,
      diff?: { readonly binary: boolean },
    ) {
      const { id } = yield* access.readable(actor, sessionID)
      return yield* changes.list(id, diff && { ...diff, withhold: (paths) => unreadable(actor, paths) })
    }, refusing),

    undo: Effect.fn("ChangesControl.undo")(function* (actor: Actor, input: Input) {
      const row = yield* access.descendant(actor, input.sessionID)
      // An undo that cannot work stops nobody.
      const asked = yield* decide(actor, row, "undo", input)
      yield* permit(actor, row, "undo", asked)
      const notes = yield* halt(actor, row)
      const rest = Effect.gen(function* () {
        const steps = yield* decide(actor, row, "undo", input)
        const grown = (of: (steps: readonly Step[]) => string[]) => of(steps).some((each) => !of(asked).includes(each))
        if (grown(ChangesChoice.paths) || grown(ChangesChoice.doubtful)) yield* permit(actor, row, "undo", steps)
        return yield* done(actor, row, "undone", steps, notes)
      })
      // No notice tells a parent of its own stop.
      return yield* Effect.mapError(refusing(rest), (error) =>
        notes.length > 0 ? refuse(error.reason, [error.message, ...notes].join(" ")) : error,
      )
    }, refusing),

    apply: Effect.fn("ChangesControl.apply")(function* (actor: Actor, input: Input) {
      const row = yield* access.descendant(actor, input.sessionID)
      const steps = yield* decide(actor, row, undefined, input)
      if (steps.length > 0) yield* permit(actor, row, "apply", steps)
      return yield* done(actor, row, "applied", steps)
    }, refusing),
  }
})
