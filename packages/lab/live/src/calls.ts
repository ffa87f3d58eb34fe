import { parse } from "jsonc-parser"
import { rules } from "#lab/config"
import { Lab } from "#lab/lab"
import { justAnswer } from "#lab/model"
import type { Session } from "#lab/session"
import type { Step } from "#lab/step"
import { detached } from "#lab/wait"
import { isToolEnd, type Json } from "#lab/wire"
import type { Parts } from "./parts"

const ANSWER_MS = 240_000
const MAX_TOKENS = 160

export interface Call {
  name: string
  tool: string
  /** What the task gives cause for. */
  argument: string
  /** Brings a session to the step in which it has cause to call the tool. */
  stage: (root: Session) => Promise<Step>
}

export interface Called {
  name: string
  /** The model called the tool without being made to. */
  unforced: boolean
  /** What it answered in place of a call. */
  said?: string
  /** The raw input of its call. */
  input: string
  used: boolean
  /** opencode ran the call, and it did not fail. */
  valid: boolean
  result: string
}

async function asked(root: Session, prompt: string) {
  const step = root.step()
  await root.prompt(prompt)
  return step
}

export const CALLS: Call[] = [
  {
    name: "check",
    tool: "subagent",
    argument: "check",
    stage: (root) => asked(root, "Have the general subagent write two sentences about the sea to the file sea.txt."),
  },
  {
    name: "timeout",
    tool: "subagent",
    argument: "timeout",
    stage: (root) => asked(root, "Have the general subagent list the files here. Give it one minute at most."),
  },
  {
    name: "ask_parent",
    tool: "ask_parent",
    argument: "question",
    async stage(root) {
      const step = root.server.around.model.take((request) => request.parentID === root.id)
      const prompt = "Delete either old.txt or new.txt. Only your parent knows which, so ask it."
      const child = await root.spawn({ prompt, background: true })
      void detached(child.reaches("waiting").then(() => child.prompt("old.txt")))
      return step
    },
  },
  {
    name: "subagent_changes",
    tool: "subagent_changes",
    argument: "sessionID",
    async stage(root) {
      const child = await root.spawn()
      await child.call("write", { path: "sea.txt", content: "The sea is wide." })
      await child.finish()
      await child.result
      return asked(root, `Show me what the subagent ${child.id} changed.`)
    },
  },
]

async function post({ engine, key }: Parts, path: string, body: object): Promise<Json> {
  const response = await fetch(engine.origin + path, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(ANSWER_MS),
  })
  if (!response.ok) throw new Error(`The engine refused a request: ${await response.text()}`)
  return response.json()
}

/** One tool as opencode defined it, and the last message. A small model cannot read more. */
function shown({ request }: Step, tool: string) {
  const offered = request.body.tools.find((each: Json) => each.function.name === tool)
  if (!offered) throw new Error(`This build does not offer ${tool}. Give --ours a newer one.`)
  const messages = [
    { role: "system", content: `Use this tool for the next task:\n${JSON.stringify(offered.function)}` },
    { role: "user", content: request.news },
  ]
  return { messages, tools: [offered] }
}

/** If the model makes no call, one is begun for it. No grammar then holds its arguments to the schema. */
async function write(step: Step, tool: string, parts: Parts) {
  const body = shown(step, tool)
  const { message } = (await post(parts, "/v1/chat/completions", { ...body, max_tokens: MAX_TOKENS })).choices[0]
  const own: string | undefined = message.tool_calls?.[0]?.function.arguments
  if (own !== undefined) return { unforced: true, input: own }
  const prompt = `${(await post(parts, "/apply-template", body)).prompt}<tool_call>\n{"name": "${tool}", "arguments":`
  const { content } = await post(parts, "/completion", { prompt, n_predict: MAX_TOKENS, stop: ["\n"] })
  return { unforced: false, said: String(message.content), input: String(content).trim().replace(/\}$/, "") }
}

/** Has the real model take one step of a scripted session, and lets opencode run the call that it makes. */
export function tryCall({ name, tool, argument, stage }: Call, binary: string, parts: Parts): Promise<Called> {
  // A check is a command that the model wrote, so none may run.
  return Lab.with({ binary, config: rules("deny", "shell"), timeout: 3 * ANSWER_MS }, async (lab) => {
    parts.engine.breaker.begin()
    const step = await stage(await lab.root())
    lab.model.respond(justAnswer)
    const { input, ...written } = await write(step, tool, parts)
    const [id] = step.toolInput(tool, input).end().sent.callIDs
    const ended = await lab.events.until((event) => isToolEnd(event) && event.data.id === id)
    const used = input.startsWith("{") && argument in parse(input)
    const result = ended.data.error?.message ?? JSON.stringify(ended.data.content)
    return { name, ...written, input, used, valid: ended.type === "session.tool.success", result }
  })
}
