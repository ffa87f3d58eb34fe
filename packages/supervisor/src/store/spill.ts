export * as SubagentSpill from "./spill.js"

import { Effect } from "effect"
import { createHash } from "node:crypto"
import { mkdir, writeFile } from "node:fs/promises"
import path from "node:path"
import { ChangesTrees } from "../changes/trees.js"

/**
 * Writes a text beside the tool outputs that opencode found too long. Every agent may read that folder without an ask,
 * and opencode deletes a file with such a name after a week.
 */
export const save = (text: string) =>
  Effect.tryPromise(async () => {
    const name = `tool_${createHash("sha256").update(text).digest("hex").slice(0, 26)}.txt`
    const file = path.join(ChangesTrees.dataFolder(), "tool-output", name)
    await mkdir(path.dirname(file), { recursive: true })
    await writeFile(file, text)
    return file
  })
