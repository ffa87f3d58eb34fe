import { createInterface } from "node:readline/promises"
import { Option } from "effect"
import type { Subagent } from "#api/subagent"
import { worktreeWarning } from "#view/changes"
import { quote } from "#view/clip"
import { count } from "#view/text"
import type { Context, Input } from "../context"
import { words } from "../spec"
import { findSubagent } from "../find"
import { follow, hasEnded } from "../follow"
import { answer, remark } from "../output"
import { below, changeLine, titleOf } from "../status"

/** A private server ends with this process, and would cut off the runs that a change began. */
export async function outlast(context: Context, sessionIDs: ReadonlyArray<string | undefined>) {
  if (!context.owned) return
  const closed = new AbortController()
  const stream = await follow(context, closed.signal)
  const ended = async () => {
    for (const sessionID of new Set(sessionIDs.flatMap((id) => id ?? []))) {
      const snapshot = await context.rpc.snapshot({ sessionID }, context.here).catch(() => undefined)
      if (snapshot?.tree.state === "needs_input")
        throw new Error(
          `A session needs an answer, which this command cannot give. To go on, run: ${context.opencode ?? context.command} --session ${snapshot.tree.rootSessionID}`,
        )
      if (snapshot && !hasEnded(snapshot)) return false
    }
    return true
  }
  try {
    if (await ended()) return
    remark("Waiting for the work to end, because the private server ends with this command.")
    for await (const { status } of stream) {
      if (status) remark(changeLine(status))
      if (await ended()) return
    }
  } finally {
    closed.abort()
  }
}

const ARRIVAL: Record<Subagent.Delivery | "idle", string> = {
  idle: "It is at work again.",
  steer: "It reads this after its current step.",
  queue: "It reads this when its current turn ends.",
  interrupt: "Its step was interrupted, and it keeps what it had written.",
}

const PARKED: Partial<Record<Subagent.State, string>> = {
  stalled: "It is stalled, so the message waits until its model answers. --interrupt gets through at once.",
  retrying: "Its provider is failing, so the message waits for the next attempt. `retry` makes one now.",
  needs_input: "It is waiting for an answer, and the message waits with it. `answer` gives one.",
}

/** A subagent's agents and models are those of its own directory. */
async function prompting(context: Context, input: Input<"send"> | Input<"fork">) {
  const { sessionID, directory } = await findSubagent(context, input.id)
  return {
    call: { sessionID, prompt: words(input.prompt), model: Option.getOrUndefined(input.model), by: "user" as const },
    there: { ...context.here, location: { directory } },
  }
}

export async function send(context: Context, input: Input<"send">) {
  const { call, there } = await prompting(context, input)
  const sent = await context.rpc.send({ ...call, delivery: input.interrupt ? "interrupt" : "steer" }, there)
  await answer(input.format, sent, () => [
    `Sent to ${sent.sessionID}. ${ARRIVAL[sent.delivery ?? "idle"]}`,
    ...[(sent.joined && PARKED[sent.joined]) ?? []].flat(),
    ...sent.notes,
  ])
  await outlast(context, [sent.sessionID])
}

export async function fork(context: Context, input: Input<"fork">) {
  const { call, there } = await prompting(context, input)
  const forked = await context.rpc.fork(
    { ...call, before: Option.getOrUndefined(input.before), replace: input.replace },
    there,
  )
  const original = {
    running: `The original is still running. To stop it, run: ${context.command} subagent cancel ${call.sessionID}`,
    elsewhere: "The original is still running in another opencode process.",
    stopped: input.replace ? "The original is stopped." : "The original is untouched.",
  }
  await answer(input.format, forked, () => [
    `Forked as ${forked.sessionID}. Its result goes to the original's parent.`,
    ...(forked.damaged ? ["The copy lacks a stored message that is damaged."] : []),
    original[forked.source.state],
  ])
  await outlast(context, [forked.sessionID])
}

const workLines = (work: Subagent.Stopped["left"], stop: string, drop: string) => [
  ...work.sessions.map((id) => `${stop} ${id}`),
  ...work.shells.map((command) => `${stop} the command ${quote(command, 100)}`),
  ...(work.queued.length > 0 ? [`${drop} ${count(work.queued.length, "queued message")}`] : []),
]

async function stop(context: Context, verb: "cancel" | "remove", targets: readonly Subagent.Found[], format: string) {
  const sessionIDs = targets.map(({ sessionID }) => sessionID)
  const result = await context.rpc[verb]({ sessionIDs, by: "user" }, context.here)
  const done = [...workLines(result.stopped, "Stopped", "Dropped"), ...result.removed.map((id) => `Deleted ${id}`)]
  const left = workLines(result.left, "Could not stop", "Could not drop")
  await answer(format, result, () => [
    ...(done.length + left.length > 0 ? done : ["Nothing was running or queued."]),
    ...result.notes,
  ])
  if (left.length > 0) throw new Error([...left, "Run this command again."].join("\n"))
  await outlast(
    context,
    targets.map(({ parentID }) => parentID),
  )
}

const findAll = (context: Context, ids: readonly string[]) => Promise.all(ids.map((id) => findSubagent(context, id)))

export async function cancel(context: Context, input: Input<"cancel">) {
  return stop(context, "cancel", await findAll(context, input.ids), input.format)
}

/** A line for each subagent that a remove would delete. */
async function listDoomed({ rpc, here }: Context, targets: readonly Subagent.Found[]) {
  const doomed = new Map<string, string>()
  for (const { sessionID } of targets)
    for (const { status } of below((await rpc.snapshot({ sessionID }, here)).sessions, sessionID))
      doomed.set(
        status.sessionID,
        [`  ${status.sessionID}  ${titleOf(status.description)}`, worktreeWarning([status])].filter(Boolean).join("  "),
      )
  return [...doomed.values()]
}

async function confirm(
  context: Context,
  targets: readonly Subagent.Found[],
  approved?: readonly string[],
): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new Error("Nothing was deleted, because there is no terminal to confirm it in. Pass --yes.")
  const doomed = await listDoomed(context, targets)
  if (approved && doomed.every((line) => approved.includes(line))) return
  remark([...(approved ? ["This has changed meanwhile:"] : []), ...doomed].join("\n"))
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const reply = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve(""))
    terminal.question(`Delete ${count(doomed.length, "subagent")} for good? [y/N] `).then(resolve, () => resolve(""))
  })
  terminal.close()
  if (!/^y(es)?$/i.test(reply.trim())) throw new Error("Nothing was deleted.")
  // A yes covers only what the question showed.
  await confirm(context, targets, doomed)
}

export async function remove(context: Context, input: Input<"remove">) {
  const targets = await findAll(context, input.ids)
  if (!input.yes) await confirm(context, targets)
  return stop(context, "remove", targets, input.format)
}
