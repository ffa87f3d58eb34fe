import { fstatSync } from "node:fs"
import { open, rm } from "node:fs/promises"
import { Option } from "effect"
import type { Subagent } from "#api/subagent"
import { quote } from "#view/clip"
import { joined, STALE, usual } from "#view/draft"
import { count, plain } from "#view/text"
import type { Context, Input } from "../context"
import { findSubagent } from "../find"
import { answer, inert, json, print, remark, write } from "../output"

function about({ kind, tool, path, content, stale }: Subagent.Part): string {
  const file = path === undefined ? "" : ` ${quote(path, 120)}`
  const what = {
    text: "text",
    reasoning: "reasoning",
    file: `the file${file}`,
    fragment: `a fragment from ${plain(tool ?? "")}${file}, which is not a whole file`,
    input: `the raw input of ${quote(tool ?? "")}`,
  }
  return `${what[kind]}, ${count(Buffer.byteLength(content), "byte")}${stale ? ` (${STALE})` : ""}`
}

const CAUSES: Partial<Record<string, string>> = {
  EEXIST: "it exists, and nothing is ever overwritten",
  ENOENT: "its folder does not exist",
}

/** Half a file would pass for the draft, and would block its name for the next try. */
async function create(file: string, content: string) {
  const handle = await open(file, "wx")
  await handle
    .writeFile(content)
    .finally(() => handle.close())
    .catch(async (error) => {
      await rm(file, { force: true })
      throw error
    })
}

const save = (file: string, content: string) =>
  create(file, content).catch((error) => {
    throw new Error(`Cannot write ${file}: ${CAUSES[error.code] ?? error.message}. Give --out another name.`)
  })

/** A pipe may end in a terminal, so only a file gets control characters as they are. */
async function emit(content: string) {
  const text = fstatSync(process.stdout.fd).isFile() ? content : inert(content)
  await (process.stdout.isTTY ? print([text]) : write(text))
  if (text !== content) remark("Control characters are spelt out above. --out keeps them as they are.")
}

export async function recover(context: Context, input: Input<"recover">) {
  const { sessionID } = await findSubagent(context, input.id)
  const { parts } = await context.rpc.recover({ sessionID }, context.here)
  const number = Option.getOrUndefined(input.part)
  const out = Option.getOrUndefined(input.out)
  if (parts.length === 0)
    throw new Error(
      `${sessionID} has no half-written work on record. To read what it has, run: ${context.command} subagent show ${sessionID}`,
    )
  const chosen = number === undefined ? usual(parts) : parts.filter((_, index) => index + 1 === number)
  const menu = parts.map((each, index) => `${chosen.includes(each) ? "*" : " "} ${index + 1}  ${about(each)}`)
  const part = joined(chosen)
  if (!part) throw new Error([`There is no part ${number}. Give --part one of these:`, ...menu].join("\n"))
  if (input.format === "json" && out === undefined)
    return print([json({ parts: number === undefined ? parts : chosen }, 2)])
  if (part.stale && number === undefined)
    throw new Error(
      ["Its draft is older than the finished file. To get it all the same, give --part:", ...menu].join("\n"),
    )

  if (out === undefined) await emit(part.content)
  if (out !== undefined) {
    await save(out, part.content)
    const saved = { ...part, content: undefined, out, bytes: Buffer.byteLength(part.content) }
    await answer(input.format, saved, () => [`Wrote ${plain(out)}: ${about(part)}.`])
  }
  if (parts.length > chosen.length || part.kind !== "file")
    remark(["Its half-written work has these parts. --part <n> gives any of them:", ...menu].join("\n"))
}
