import { Option } from "effect"
import type { Subagent } from "#api/subagent"
import { clip } from "#view/clip"
import { pages } from "#view/pages"
import { count, plain, span } from "#view/text"
import type { Context, Input } from "../context"
import { find, findSubagent } from "../find"
import { answer, columns, inert, paint, remark, type Style } from "../output"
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

const TONES: Record<Subagent.TimelineEntry["status"], Style> = {
  queued: "muted",
  running: "info",
  succeeded: "success",
  failed: "error",
  cancelled: "muted",
  timed_out: "error",
}

export async function timeline(context: Context, input: Input<"timeline">) {
  const { sessionID } = await find(context, input.id)
  const all = await pages((cursor) => context.rpc.timeline({ sessionID, limit: PAGE, cursor }, context.here))
  const entries = all.toReversed().flatMap((page) => page.entries)
  await answer(input.format, entries, () =>
    columns(
      entries.map((entry) => [
        paint("muted", when(entry.startedAt)),
        plain(entry.kind === "tool_call" ? entry.name : `run of ${entry.name} ${entry.sessionID}`),
        paint(TONES[entry.status], entry.status.replace("_", " ")),
        entry.durationMs === undefined ? "" : span(entry.durationMs),
        clip(entry.errorSummary ?? "", 80),
      ]),
    ),
  )
  if (all.some((page) => page.damaged)) remark("A stored message is damaged, so tool calls may be missing.")
  if (entries.length === 0) remark("It has no tool calls or runs yet.")
}
