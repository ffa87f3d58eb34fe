export * as SubagentQuote from "./quote.js"

import { Effect } from "effect"
import { SubagentText } from "../text.js"
import { SubagentCallInput } from "./call-input.js"
import { SubagentFiles } from "./files.js"
import { SubagentFrame } from "./frame.js"

/** The most bytes that a quote takes. It is as much as opencode lets one tool result add to a context. */
export const ROOM = 51_200
const END: SubagentText.Size = { bytes: 4_000, lines: 200 }

/** Writes a text to a file that the child may read, and gives its path. */
type Save = (text: string) => Effect.Effect<string, unknown>

const bytes = (blocks: readonly SubagentFrame.Block[]) =>
  blocks.reduce((sum, { label, text = "" }) => sum + Buffer.byteLength(label) + Buffer.byteLength(text), 0)

/** The text that a call was writing to a file. The raw input is one line of JSON, which no tool can page through. */
function decoded(text: string): string | undefined {
  if (!text.trimStart().startsWith("{")) return undefined
  const input = SubagentCallInput.fromText(text)
  return ["write", "edit", "patch"].map((tool) => SubagentFiles.change(tool, input)?.content).find(Boolean)
}

/** What a quote says of a text that it has moved to a file. */
export const endOf = (text: string): string => `only the end of ${text.length} characters`

/** Moves a block's text to a file, and leaves its end, from which the child goes on. */
const filed = Effect.fnUntraced(function* (block: SubagentFrame.Block, save: Save) {
  const { text = "" } = block
  const end = SubagentText.fit(text, END, "end")
  if (end.length === text.length) return block
  const content = decoded(text)
  const label = [
    block.label,
    `${endOf(text)}, which start with ${SubagentText.quote(text, 200)}`,
    `all of it is in the file ${SubagentText.json(yield* save(text))}`,
    ...(content ? [`the text in it, decoded and ready to copy, is in ${SubagentText.json(yield* save(content))}`] : []),
  ]
  return { ...block, label: label.join(" | "), text: end }
})

/** Makes a quote fit any model's context, and loses none of it. If no file can be written, it stays whole. */
export const bounded = Effect.fnUntraced(
  function* (blocks: readonly SubagentFrame.Block[], save: Save) {
    if (bytes(blocks) <= ROOM) return blocks
    // Where a whole history is quoted, the first block is the task.
    const share = (index: number) => Math.max(ROOM / blocks.length, index === 0 ? ROOM / 4 : 0)
    const fewer = yield* Effect.forEach(blocks, (block, index) =>
      bytes([block]) > share(index) ? filed(block, save) : Effect.succeed(block),
    )
    if (bytes(fewer) <= ROOM) return fewer
    const newest = SubagentFrame.fitting(fewer.slice(1).toReversed(), { bytes: ROOM / 2, lines: Infinity })
    const file = yield* save(SubagentFrame.render(blocks.slice(1, -newest)))
    const label = `left out here, for its length | read what you need of it in the file ${SubagentText.json(file)}`
    return [...fewer.slice(0, 1), { label }, ...fewer.slice(-newest)]
  },
  (fitted, blocks) =>
    Effect.catch(fitted, (error) => Effect.as(Effect.logWarning("could not save a subagent's draft", error), blocks)),
)
