import { inertLines } from "#api/escape"
import { readable } from "./changes"
import { fields } from "./fields"
import { lines } from "./text"

export interface Request {
  readonly action: string
  readonly resources: ReadonlyArray<unknown>
  readonly metadata?: unknown
  /** Why it is asked. */
  readonly message?: string
  /** Of the tool call that asks. */
  readonly input?: unknown
}

/** Every character counts in what a person allows, so none is dropped. */
const spelt = (text: string) => lines(inertLines(text))

/** All that an ask would allow, of any tool, but for its diff. */
export function askLines(request: Request): string[] {
  const command = fields(request.metadata).text("command") ?? fields(request.input).text("command")
  const isShell = request.action === "shell" && command
  const workdir = fields(request.input).text("workdir")
  const withInput = !isShell && request.input instanceof Object && diffOf(request).length === 0
  return [
    request.message,
    isShell ? `$ ${command}` : `${request.action}: ${fields(request).texts("resources").join(", ")}`,
    isShell && workdir && `in the folder ${workdir}`,
    isShell && fields(request.input).flag("background") && "in the background",
    withInput && JSON.stringify(request.input, undefined, 2),
  ].flatMap((text) => (text ? spelt(text) : []))
}

/** The lines of what an edit would change. */
export function diffOf({ metadata }: Request): string[] {
  const patches = fields(metadata)
    .items("files")
    .flatMap((file) => fields(file).text("patch") ?? [])
  return (patches.length > 0 ? patches : fields(metadata).texts("diff")).flatMap((diff) =>
    spelt(
      readable(diff)
        .replace(/^Index: .*\n=+\n/, "")
        .trimEnd(),
    ),
  )
}

/** The input of the tool call with this ID, among the parts of a message. */
export function inputOf(message: unknown, callID: string): unknown {
  const call = fields(message)
    .items("content")
    .find((part) => fields(part).text("type") === "tool" && fields(part).text("id") === callID)
  return Object(Object(call).state).input
}
