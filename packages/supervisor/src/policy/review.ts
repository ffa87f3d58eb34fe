export * as SubagentReview from "./review.js"

import type { Session } from "@opencode/schema/session"
import { Effect } from "effect"
import type { Job, Note } from "#api/powers"
import { SubagentAdvice } from "../delivery/advice.js"
import { Host } from "../host/host.js"
import { SessionObserver } from "../host/observer.js"
import { RunEnding } from "../run/ending.js"
import { RunRegistry } from "../run/registry.js"
import type { RunState } from "../run/state.js"
import { RunTree } from "../run/tree.js"
import { SubagentLedger } from "../store/ledger.js"
import { SubagentRetry } from "../store/retry.js"
import { Task } from "../task/task.js"
import { SubagentText } from "../text.js"
import { SubagentCheck } from "./check.js"
import { SubagentNonAnswer } from "./non-answer.js"

/** How often a child is sent back to work by its check. */
const RETRIES = 2
/** The words that it is asked for. A report may well call something else "pre-existing". */
const DISOWNS = /\bnot my failure\b/i

/** What comes of a turn that has ended, if not its result. */
type Verdict = { readonly again: Note } | { readonly fault: string } | undefined

const failedCheck = (command: string, output: string, jobs: readonly Job[] = []): Note => ({
  description: "Its check failed",
  text: [
    `Your task is not done, because its check failed: ${SubagentText.json(command)}`,
    `The end of its output: ${SubagentText.json(output)}`,
    'Mend the cause, and answer again. The check then runs again. If the failure is not your own, change nothing, and answer "Not my failure:" with the reason.',
    ...jobs.map(
      ({ title }) =>
        `Your command ${SubagentText.quote(title, 200)} still runs in the background. If the check needs that to end, call no tool and answer again: the check then waits for it.`,
    ),
  ].join("\n"),
})

/** Looks at each turn that is about to end. A message that is admitted here makes the same run go on. */
export const register = Effect.gen(function* () {
  const ctx = yield* Host.Location
  const host = yield* Host.Service
  const registry = yield* RunRegistry.Service
  const ledger = yield* SubagentLedger.Service
  const runCheck = yield* SubagentCheck.make

  function questions({ id, tools = [] }: RunState.Info): Verdict {
    const asking = registry.children(id).flatMap(({ id, run }) => (run?.question?.told === 1 ? [{ id, run }] : []))
    for (const { id, run } of asking) registry.note(id, { question: run.question && { ...run.question, told: 2 } })
    if (asking.length === 0) return undefined
    const text = `Still waiting for your answer: subagent ${asking.map(({ id }) => id).join(", ")}.`
    return { again: { text: `${text} ${SubagentAdvice.asked(tools)}`, description: "A subagent waits for an answer" } }
  }

  // A notice or a person may well get no words in reply, and only the parent cannot be asked in the open.
  function answer(info: RunState.Info, run: RunState.Run): Verdict {
    const kind = run.rescue && !run.outOfSteps ? SubagentNonAnswer.kindOf(run.text ?? "") : undefined
    if (!kind || (kind !== "call" && !Task.isLaunched(Task.open(info)))) return undefined
    if (kind === "empty" && run.answered) return undefined
    const did = SubagentNonAnswer.did(kind)
    if (run.reminded) return { fault: `It gave no answer, even when told so: it ${did}.` }
    registry.note(info.id, { reminded: true })
    registry.feed(info.id, { type: "rescued", done: `told that it ${did}` })
    return { again: { text: SubagentNonAnswer.reminder(kind), description: "No answer" } }
  }

  /** A command in the background may be a server, so a check waits for it only when the child has chosen that. */
  const outwaitJobs = Effect.fnUntraced(function* (sessionID: Session.ID, run: RunState.Run) {
    const { jobs = [], prompts } = registry.get(sessionID) ?? {}
    const onlyAnswered = run.checkedAfter === run.vitals.steps - 1 && !DISOWNS.test(run.text ?? "")
    if (!onlyAnswered || jobs.length === 0) return
    const over = (info?: RunState.Info) => info?.prompts !== prompts || (info?.jobs.length ?? 0) < jobs.length
    yield* Effect.timeoutOption(
      registry.until(() => over(registry.get(sessionID)), sessionID),
      SubagentCheck.TIMEOUT,
    )
  })

  const check = Effect.fnUntraced(function* (sessionID: Session.ID, parentID: Session.ID, run: RunState.Run) {
    const { terms = {} } = yield* SubagentRetry.persist(ledger.read(sessionID))
    // A check that has passed is done with, unless the same run has gone on since.
    const given = terms.passed && !run.check ? undefined : terms.check
    const command = given ?? run.settings?.checks[run.agent ?? ""]
    if (!command || !run.agent || !run.steps) return undefined
    const subject = { sessionID, parentID, agent: run.agent, messageID: run.steps.last }
    yield* outwaitJobs(sessionID, run)
    const { passed, output } = yield* runCheck(subject, command)
    const attempts = passed === undefined ? 0 : (terms.attempts ?? 0) + 1
    const disowned = attempts > 1 && DISOWNS.test(run.text ?? "")
    const again = passed === false && attempts <= RETRIES && !disowned && !run.outOfSteps
    const info = registry.note(sessionID, {
      check: { command, passed: passed === true, attempts, ...(!passed && { output }) },
      checkedAfter: again ? run.vitals.steps : undefined,
    })
    // The end of a background command wakes the child, which may only then do its work.
    const done = given && passed && !info?.jobs.length
    yield* ledger.save(sessionID, { terms: { attempts: again ? attempts : null, passed: done || null } })
    if (passed !== false) return undefined
    return (
      again ? { again: failedCheck(command, output, info?.jobs) } : { fault: "Its check failed." }
    ) satisfies Verdict
  })

  const review = Effect.fnUntraced(function* (sessionID: Session.ID): Effect.fn.Return<Verdict> {
    yield* host.caughtUp
    const info = registry.note(sessionID, { polls: 0 })
    const asked = info && questions(info)
    // One whose own subagents still work is going to take another turn.
    if (asked || !info?.parentID || !info.run?.worked || RunTree.worksBelow(registry, sessionID)) return asked
    const verdict = answer(info, info.run)
    if (verdict) return verdict
    registry.note(sessionID, { answered: true })
    return yield* check(sessionID, info.parentID, info.run)
  })

  yield* ctx.session.hook(
    "experimental.idle",
    Effect.fnUntraced(function* ({ sessionID }) {
      yield* SessionObserver.guard(
        Effect.fnUntraced(function* () {
          const verdict = yield* review(sessionID)
          if (!verdict) return
          if ("fault" in verdict) registry.note(sessionID, { fault: RunEnding.fault(verdict.fault) })
          else yield* SubagentRetry.persist(host.session.synthetic({ ...verdict.again, sessionID, resume: false }))
        }),
      )
      // opencode itself has to fail the run, or its own clients would show it as done.
      const { fault } = registry.get(sessionID)?.run ?? {}
      if (fault) return yield* Effect.die(new Error(fault.message))
    }),
  )
})
