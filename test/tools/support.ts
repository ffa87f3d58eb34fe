import { expect } from "vitest"
import { isRunning } from "#lab/processes"

export const TOOLS = [
  "session_context",
  "session_messages",
  "session_status",
  "session_timeline",
  "subagent_cancel",
  "subagent_changes",
  "subagent_fork",
  "subagent_remove",
  "subagent_send",
  "subagent_wait",
]

export const rule = (effect, action, resource = "*") => ({ action, resource, effect })

/** For `lab.root()`: a root that cancels and removes without asking. */
export const trusted = { permissions: [rule("allow", "subagent_cancel"), rule("allow", "subagent_remove")] }

export const range = (length) => Array.from({ length }, (_, index) => index)

/** The text of a call that must succeed, and that must fit the limits. */
export async function ok(call) {
  const { text, error } = await call
  expect(error, text).toBe(false)
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32_000)
  expect(text.split("\n").length).toBeLessThanOrEqual(1_500)
  return text
}

/** The message of a call that must fail, as the model gets it. */
export async function refused(call) {
  const { text, error, request } = await call
  expect(error, text).toBe(true)
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32_000)
  return request ? JSON.parse(text).error.message : text
}

export const records = (text) => text.split("\n").flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : []))

export const cursorOf = (text) => /\nnext cursor: (\S+)$/.exec(text)?.[1]

/** Follows the cursors to the end. `between` runs before each page but the first. */
export async function pages(caller, tool, input, between = async () => {}) {
  const all = [await ok(caller.call(tool, input))]
  while (cursorOf(all.at(-1))) {
    await between()
    all.push(await ok(caller.call(tool, { ...input, cursor: cursorOf(all.at(-1)) })))
  }
  return all
}

/** The labels of a transcript page, without their times and message IDs, and the texts under them. */
export const blocks = (page) =>
  [...page.matchAll(/\n\[(?:\d{4}-\S+ msg_\S+ )?([^\n]*)\](?:\n<(data-\w{8})>\n([^]*?)\n<\/\2>)?(?=\n|$)/g)].map(
    ([, label, , text]) => ({ label, text }),
  )

export const statusOf = async (caller, child) =>
  records(await ok(caller.call("session_status", { sessionID: child.id })))[0]

/** Has a session start a shell that never ends, and gives a probe for whether its process lives. */
export async function endlessShell(lab, session, input = {}) {
  const file = `${session.id}-${input.background ? "background" : "foreground"}.pid`
  const call = session.call("shell", { command: `echo $$ > ${file}; exec sleep 600`, ...input })
  const pid = await lab.poll("the shell to start", () => Number(lab.sandbox.read(file)))
  if (input.background) await call
  const alive = () => isRunning(pid)
  expect(alive()).toBe(true)
  return alive
}

/** Makes several calls in one step of a child or a held root, and gives what the model is shown for each. */
export async function together(caller, calls) {
  const step = await caller.step()
  for (const [tool, input] of calls) step.call(tool, input)
  const { callIDs } = step.end().sent
  const request = await caller.server.around.model.requests.until((next) => next.result(callIDs[0]))
  return callIDs.map((id) => request.result(id))
}

/** Calls `subagent_wait`, and resolves once it has begun to wait. */
export async function waiting(caller, input = {}) {
  const since = caller.server.events.mark()
  const result = caller.call("subagent_wait", input)
  await caller.event("session.tool.progress", { since })
  return { result }
}

/** Streams half a `write`, and waits until the parent can read it: no event announces tool input. */
export async function halfWrite(lab, parent, child, step, content, end = content) {
  await step.toolInput("write", `{"path":"report.md","content":"${content}`).received()
  await lab.poll("the tool input to arrive", async () =>
    (await parent.call("session_messages", { sessionID: child.id })).text.includes(end),
  )
}
