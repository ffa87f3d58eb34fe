import { createInterface } from "node:readline/promises"
import type { Subagent } from "#api/subagent"
import { groups, movedReport, PARTIAL, readable, sizeOf, stakes, toneOfLine, unchanged, type Verb } from "#view/changes"
import { inert as oneLine } from "#api/escape"
import type { Context, Input } from "../context"
import { findSubagent } from "../find"
import { answer, columns, inert, paint, print, remark, write } from "../output"

const listing = (files: readonly Subagent.ChangedFile[]) =>
  groups(files).flatMap((group) => [
    `${group.heading}:`,
    ...columns(group.files.map((file) => [`  ${oneLine(file.path)}`, sizeOf(file)])),
  ])

export async function diff(context: Context, input: Input<"diff">) {
  const { sessionID } = await findSubagent(context, input.id)
  const changes = await context.rpc.changes({ sessionID, stat: input.stat }, context.here)
  const caveats = [...(changes.files.length === 0 ? [unchanged(changes)] : []), ...(changes.partial ? [PARTIAL] : [])]
  if (input.format === "json" || input.stat)
    return answer(input.format, changes, () => [...listing(changes.files), ...caveats])
  // `git apply` needs every byte, so only a terminal has control characters spelt out.
  const shown = () =>
    inert(readable(changes.diff ?? ""))
      .trimEnd()
      .split(/\r?\n/)
  const coloured = (line: string, tone = toneOfLine(line)) => (tone ? paint(tone, line) : line)
  if (changes.diff) await (process.stdout.isTTY ? print(shown().map((line) => coloured(line))) : write(changes.diff))
  const apart = listing(changes.files.filter((file) => file.tooLarge || file.shell))
  for (const line of [...apart, ...caveats]) remark(line)
}

/** Shows the files that someone else may have changed, and gives whether the person wants them undone too. */
async function agrees(paths: readonly string[]) {
  const list = [
    "These changed while its commands ran, perhaps by someone else:",
    ...paths.map((path) => `  ${oneLine(path)}`),
  ]
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new Error(
      [...list, "No file was changed. Pass --yes to undo them too, or --keep <path> for each that is to stay."].join(
        "\n",
      ),
    )
  remark(list.join("\n"))
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const reply = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve(""))
    terminal
      .question("Undo them too? [y]es, [k]eep them and undo the rest, or [N]othing: ")
      .then(resolve, () => resolve(""))
  })
  terminal.close()
  if (/^(y(es)?|k(eep)?)$/i.test(reply.trim())) return /^y/i.test(reply.trim())
  throw new Error("No file was changed.")
}

async function move(context: Context, verb: Verb, input: Input<"apply"> & { readonly yes?: boolean }) {
  const { sessionID } = await findSubagent(context, input.id)
  const { files } = await context.rpc.changes({ sessionID, stat: true }, context.here)
  const doubtful = stakes(verb, files).doubtful.filter((path) => !input.keep.includes(path))
  const agreed = doubtful.length === 0 || input.yes || (await agrees(doubtful))
  const choice = agreed ? { agreed: doubtful, keep: input.keep } : { keep: [...input.keep, ...doubtful] }
  const moved = await context.rpc[verb]({ sessionID, ...choice, by: "user" }, context.here)
  await answer(input.format, moved, () => [
    movedReport(verb, moved).message,
    ...moved.files.map((path) => `  ${oneLine(path)}`),
  ])
}

export const undo = (context: Context, input: Input<"undo">) => move(context, "undo", input)

export const apply = (context: Context, input: Input<"apply">) => move(context, "apply", input)
