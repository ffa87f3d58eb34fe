export * as SessionEvent from "./session-event.js"

import type { SessionEvent as Published } from "@opencode/schema/session-event"
import { Schema } from "effect"

// The bus encodes `data` only when it persists events, and ours hold plain strings.
const durable = <Definition extends { readonly type: string }>(type: Definition["type"], version: number) =>
  ({ type, durable: { aggregate: "sessionID", version }, data: Schema.Unknown }) as unknown as Definition

// A definition with only a type is enough to subscribe to an event, but not to publish or project it.
const named = <Definition extends { readonly type: string }>(type: Definition["type"]) => ({ type }) as Definition

export const Deleted = durable<typeof Published.Deleted>("session.deleted", 2)
export const Forked = durable<typeof Published.Forked>("session.forked", 2)
export const Synthetic = durable<typeof Published.Synthetic>("session.synthetic", 1)
export const RevertEvent = { Committed: durable<typeof Published.RevertEvent.Committed>("session.revert.committed", 1) }
export const Moved = named<typeof Published.Moved>("session.moved")
export const RetryScheduled = named<typeof Published.RetryScheduled>("session.retry.scheduled")
export const Execution = {
  Started: named<typeof Published.Execution.Started>("session.execution.started"),
  Succeeded: durable<typeof Published.Execution.Succeeded>("session.execution.succeeded", 1),
  Failed: durable<typeof Published.Execution.Failed>("session.execution.failed", 1),
  Interrupted: durable<typeof Published.Execution.Interrupted>("session.execution.interrupted", 1),
}
export const Step = {
  Started: named<typeof Published.Step.Started>("session.step.started"),
  Ended: named<typeof Published.Step.Ended>("session.step.ended"),
}
export const Text = {
  Started: named<typeof Published.Text.Started>("session.text.started"),
  Delta: named<typeof Published.Text.Delta>("session.text.delta"),
}
export const Reasoning = {
  Started: named<typeof Published.Reasoning.Started>("session.reasoning.started"),
  Delta: named<typeof Published.Reasoning.Delta>("session.reasoning.delta"),
}
export const Tool = { Input: { Started: named<typeof Published.Tool.Input.Started>("session.tool.input.started") } }
export const Compaction = { Started: named<typeof Published.Compaction.Started>("session.compaction.started") }
