import { setTimeout } from "node:timers/promises"
import { Option } from "effect"
import ms from "ms"
import { quote } from "#view/clip"
import { unfinished } from "#view/family"
import { pages } from "#view/pages"
import { summary } from "#view/since"
import { localTime } from "#view/text"
import type { Context, Input } from "../context"
import { find } from "../find"
import { follow } from "../follow"
import { answer, json, paint, print, remark, write } from "../output"
import { below, changeLine, changes, needLines, treeLines, warner, type Tree } from "../status"

const REDRAW_MS = 1000
const SCREEN = { enter: "\x1b[?1049h\x1b[?7l", leave: "\x1b[?7h\x1b[?1049l", clear: "\x1b[H\x1b[J" }

type Top = Pick<Tree, "sessionID" | "title">

interface Filter {
  readonly all?: boolean
  readonly unresolved?: boolean
  readonly since?: string
}

async function roots({ rpc, here }: Context, filter: Filter, warn: ReturnType<typeof warner>): Promise<Top[]> {
  const found = await pages((cursor) => rpc.trees({ ...filter, cursor }, here))
  found.forEach(warn)
  // A tree that became active while we read has moved ahead of our cursor, to the first page.
  if (found.length > 1) found.unshift(await rpc.trees(filter, here))
  return [...new Map(found.flatMap((page) => page.trees).map((top) => [top.sessionID, top])).values()]
}

/** A tree that is deleted meanwhile is left out. */
async function load({ rpc, here }: Context, tops: Iterable<Top>): Promise<Tree[]> {
  const trees: Tree[] = []
  for (const { sessionID, title } of tops) {
    const snapshot = await rpc
      .snapshot({ sessionID }, here)
      .catch((error) => (error.type === "not_found" ? undefined : Promise.reject(error)))
    if (!snapshot) continue
    trees.push({
      sessionID,
      title,
      ...snapshot,
      sessions: below(snapshot.sessions, sessionID).map((row) => row.status),
    })
  }
  return trees
}

const paragraphs = (...parts: readonly string[][]) =>
  parts.flatMap((part) => (part.length > 0 ? ["", ...part] : [])).slice(1)

const recordsOf = (trees: readonly Tree[]) => trees.flatMap((tree) => tree.sessions)

/** What needs a person in all of `trees`, and then those that are `drawn`. */
const lines = ({ command }: Context, trees: readonly Tree[], drawn = trees) =>
  paragraphs(needLines(recordsOf(trees), command), ...drawn.map(treeLines))

/** The ISO time that a duration ago was. */
function ago(typed: string): string {
  // A number alone would count as milliseconds.
  const span = /^\d.*[a-z]$/i.test(typed.trim()) ? ms(typed.trim() as ms.StringValue) : NaN
  if (span > 0) return new Date(Math.max(0, Date.now() - span)).toISOString()
  throw new Error(`--since takes a number and a unit, such as 90m, 12h or 2d, and ${quote(typed, 40)} is not that.`)
}

async function happened(context: Context, trees: readonly Tree[], since: string, format: string) {
  const recent = trees
    .map((tree) => ({
      ...tree,
      sessions: tree.sessions.filter((each) => unfinished(each) || each.lastActivity >= since),
    }))
    .filter((tree) => tree.sessions.length > 0)
  const total = `Since ${localTime(since)}: ${summary(recordsOf(recent)) || "no subagent was at work"}`
  await answer(format, recent, () => paragraphs(lines(context, recent), [paint("title", total)]))
}

export async function list(context: Context, input: Input<"list">) {
  const warn = warner()
  const since = Option.getOrUndefined(Option.map(input.since, ago))
  const only = Option.isSome(input.id) ? [await find(context, input.id.value)] : undefined
  const filter = since ? { since } : { all: input.all, unresolved: !input.all }
  const trees = await load(context, only ?? (await roots(context, filter, warn)))
  trees.forEach(warn)
  if (since) return happened(context, trees, since, input.format)
  const drawn = only || input.all ? trees : trees.filter((tree) => tree.sessions.some(unfinished))
  await answer(input.format, trees, () => lines(context, trees, drawn))
  if (trees.length > 0 || input.format === "json") return
  remark(
    input.all ? "This project has no subagents." : "This project has no unfinished subagents. --all lists the rest.",
  )
}

/** Draws the trees on a screen of their own. One that ends stays there. */
async function draw(context: Context, tops: () => Promise<Top[]>) {
  const seen = new Map<string, Top>()
  const leave = () => void process.stdout.write(SCREEN.leave)
  context.signal?.addEventListener("abort", leave)
  await write(SCREEN.enter)
  try {
    while (true) {
      for (const top of await tops()) seen.set(top.sessionID, top)
      const all = lines(context, await load(context, seen.values()))
      const shown = all.slice(0, Math.max(1, process.stdout.rows - 2))
      const more = all.length > shown.length ? `${all.length - shown.length} more lines do not fit. ` : ""
      const footer = `${all.length === 0 ? "No subagent is at work. " : more}Ctrl+C ends this view, and stops nothing.`
      await write(SCREEN.clear + [...shown, "", footer].join("\n"))
      await setTimeout(REDRAW_MS, undefined, { signal: context.signal })
    }
  } finally {
    if (!context.signal?.aborted) leave()
  }
}

/** Prints a line for each subagent, and then one for each change. */
async function log(context: Context, tops: () => Promise<Top[]>, format: string, only?: Top) {
  const { client, here } = context
  const stream = await follow(context, context.signal)
  const changed = changes()
  const first = recordsOf(await load(context, await tops()))
  const line = format === "json" ? (status: object) => json(status) : changeLine
  await print(first.filter(changed).map((status) => line(status)))

  const { project } = await client.location.get({ location: here.location })
  const watched = new Map(first.map((status) => [status.sessionID, true]))
  if (only) watched.set(only.sessionID, true)
  const inProject = (sessionID: string) =>
    client.session.get({ sessionID }).then(
      (session) => session.projectID === project.id,
      () => false,
    )
  for await (const { status } of stream) {
    if (!status) continue
    const { sessionID, parentID } = status
    if (!watched.has(sessionID)) watched.set(sessionID, watched.get(parentID) ?? (!only && (await inProject(parentID))))
    if (watched.get(sessionID) && changed(status)) await print([line(status)])
  }
}

export async function watch(context: Context, input: Input<"watch">) {
  const warn = warner()
  const only = Option.isSome(input.id) ? await find(context, input.id.value) : undefined
  const tops = async () => (only ? [only] : roots(context, {}, warn))
  if (!process.stdout.isTTY || input.format === "json") return log(context, tops, input.format, only)
  // An early error must be printed before the alternate screen opens, or it would vanish with that screen.
  await tops()
  return draw(context, tops)
}
