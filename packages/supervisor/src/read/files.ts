export * as SubagentFiles from "./files.js"

import { Predicate } from "effect"
import { SubagentText } from "../text.js"
import { SubagentCallInput } from "./call-input.js"

/** What a call of a tool that writes files does, or would have done. */
export interface Change {
  /** `write` gives a whole file. `edit` and `patch` give a fragment: the new text, or the patch itself. */
  readonly kind: "write" | "edit" | "patch"
  /** As the model wrote them, in order and once each. A move names both ends. A path that was cut is left out. */
  readonly paths: readonly string[]
  /** The decoded text, as far as it was written. */
  readonly content: string
}

// GPT models get `patch` in place of the other two. `apply_patch` and `filePath` are the names in opencode 1's sessions.
const TOOLS = new Map<string, { kind: Change["kind"]; content: string }>([
  ["write", { kind: "write", content: "content" }],
  ["edit", { kind: "edit", content: "newString" }],
  ["patch", { kind: "patch", content: "patchText" }],
  ["apply_patch", { kind: "patch", content: "patchText" }],
])

const TARGETS = ["path", "filePath", "command", "url", "pattern", "sessionID", "description"]

const HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*)$/

/** Whether this tool's job is to write files. A shell command can too, but does not say which. */
export const writes = (tool: string): boolean => TOOLS.has(tool)

function patched(patch: string, cut: boolean): string[] {
  const lines = patch.split("\n")
  return (cut ? lines.slice(0, -1) : lines).flatMap((line) => HEADER.exec(line.trimEnd())?.[1]?.trim() || [])
}

/** Undefined for a tool that does not write files. */
export function change(tool: string, input: SubagentCallInput.Input): Change | undefined {
  const known = TOOLS.get(tool)
  if (!known) return undefined
  const text = input.values[known.content]
  const content = Predicate.isString(text) ? text : ""
  const named = SubagentCallInput.whole(input, "path") ?? SubagentCallInput.whole(input, "filePath")
  const paths = known.kind === "patch" ? patched(content, input.open === known.content) : named ? [named] : []
  return { kind: known.kind, paths: [...new Set(paths)], content }
}

/** What a call acts on: the files of a tool that writes files, or else the argument that says most. */
export const targets = (tool: string, input: SubagentCallInput.Input): readonly string[] =>
  change(tool, input)?.paths ?? TARGETS.flatMap((key) => SubagentCallInput.whole(input, key) ?? []).slice(0, 1)

/** A call as a timeline names it. */
export function named(tool: string, input: SubagentCallInput.Input) {
  const target = SubagentText.excerpt(targets(tool, input).join(", "), 120)
  return { name: SubagentText.excerpt(tool, 80), ...(target && { target }) }
}
