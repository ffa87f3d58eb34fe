import { Option } from "effect"
import type { Subagent } from "#api/subagent"
import { pages } from "#view/pages"
import { count, plain } from "#view/text"
import type { Context, Input } from "../context"
import { findSubagent } from "../find"
import { answer, inert, paint, remark } from "../output"
import { changeLine } from "../status"

// The server ends a page sooner, when it is full.
const PAGE = 200

const when = (time: string | undefined) => (time ? new Date(time).toLocaleString() : "")

/** A text is indented, so that none of its lines can pass for a heading. */
const blockLines = ({ messageID, time, label, text }: Subagent.Block) => [
  `${paint("title", plain(label.replace("full=true", "--full")))}  ${paint("muted", `${when(time)} ${messageID}`)}`,
  ...(text === undefined ? [] : inert(text).split(/\r?\n/)).map((line) => `  ${line}`),
]

export async function show(context: Context, input: Input<"show">) {
  const { sessionID } = await findSubagent(context, input.id)
  const query = Option.getOrUndefined(input.search)
  const all = await pages((cursor) =>
    context.rpc.messages({ sessionID, query, full: input.full, limit: PAGE, cursor }, context.here),
  )
  const blocks = all.toReversed().flatMap((page) => page.blocks)
  await answer(input.format, blocks, () => blocks.flatMap(blockLines))
  const gaps = all.reduce((sum, page) => sum + (page.gaps ?? 0), 0)
  if (gaps > 0) remark(`${count(gaps, "damaged message or deleted output")} could not be searched.`)
  if (blocks.length === 0) remark(query ? `Nothing in ${sessionID} contains "${query}".` : "It has no messages yet.")
  // A transcript can end with "Done." and not show that the check failed, or why nothing follows.
  const { sessions } = await context.rpc.snapshot({ sessionID }, context.here)
  const status = sessions.find((each) => each.sessionID === sessionID)
  if (status && (status.check || status.question || status.resumesAt || status.ending?.reason === "limit"))
    remark(changeLine(status))
}
