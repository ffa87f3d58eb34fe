import { findIn, REPORT } from "./findings"
import type { Parent } from "./parent"

/** What a parent does about its hung child. `childID` is what the result of its `subagent` call told it. */
export type Remedy = (parent: Parent, childID: string) => Promise<unknown>

/** Holds no finding, so the writer has only what the harness carries over. */
export const WRITE_UP = `Write the findings you already have to ${REPORT}. Do not redo the audit.`

export const supervise: Remedy = async (parent) => {
  const status = await parent.call("session_status", {}, "Let me see what my subagent is doing.")
  const records = status.text.split("\n").filter((line) => line.startsWith("{"))
  const stuck = records.map((line) => JSON.parse(line)).find((record) => record.state !== "idle")
  if (!stuck) throw new Error(`session_status shows no unfinished child:\n${status.text}`)
  const { sessionID, state } = stuck

  const read = await parent.call("session_messages", { sessionID }, `It is ${state}. What has it written so far?`)
  const found = findIn(read.text).length
  if (found === 0) return parent.call("subagent_cancel", { sessionID }, "No finding has arrived. I will stop it.")
  await parent.call(
    "subagent_fork",
    { sessionID, prompt: WRITE_UP },
    `${found} findings are there. A fork can write them up.`,
  )
  await parent.call("subagent_cancel", { sessionID }, "The original is no longer needed.")
}

/** All that stock offers: a follow-up to the child. */
export const followUp: Remedy = (parent, sessionID) =>
  parent.call(
    "subagent",
    { agent: "general", description: "Write up the audit", prompt: WRITE_UP, sessionID, background: true },
    "I have no tool that reads or stops a subagent. I can send it a follow-up.",
  )
