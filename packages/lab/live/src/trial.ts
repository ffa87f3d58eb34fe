import { setTimeout } from "node:timers/promises"
import { rescueAfter } from "#lab/config"
import { Lab } from "#lab/lab"
import { endpoints } from "#lab/protocols"
import type { Session } from "#lab/session"
import { isRunEnd, type Json } from "#lab/wire"
import { FAULTS, type Exchange, type Fault } from "./breaker"
import { ALIASES, type Parts } from "./parts"

export const PROTOCOLS = ["chat", "anthropic", "responses"] as const
export const BUILDS = ["stock", "ours"] as const

export const STALL_SECONDS = 10
/** How long opencode has to send its next request after the fault. Stock waits for 15 minutes on a frozen stream. */
export const WAIT_SECONDS = 45
/** How long the model has for an answer. It needs a few seconds on an idle core. */
const ANSWER_SECONDS = 240

const TRIES = 4

const FILE = "sea.txt"
const TASK = `Write two sentences about the sea to the file ${FILE}.`

export interface Trial {
  protocol: (typeof PROTOCOLS)[number]
  /** The server whose answer is broken. The engine's goes to opencode on chat, and to the gateway otherwise. */
  at: "engine" | "gateway"
  fault: Fault
  build: (typeof BUILDS)[number]
}

export const TRIALS = PROTOCOLS.flatMap((protocol) =>
  (protocol === "chat" ? (["engine"] as const) : (["gateway", "engine"] as const)).flatMap((at) =>
    FAULTS.flatMap((fault) => BUILDS.map((build): Trial => ({ protocol, at, fault, build }))),
  ),
)

export interface Finding extends Trial {
  /** The bytes of the call's input that passed before the fault, and how many of them could be read afterwards. */
  streamed: number
  kept: number
  /** Undefined if opencode sent no other request. */
  next?: { carried: number; accepted: boolean }
  file?: string
  /** What opencode sent and was answered. */
  exchanges: Exchange[]
}

/** Has a child on the real model write a file, breaks that call, and sees what opencode does by itself. */
export async function play(trial: Trial, binary: string, parts: Parts): Promise<Finding> {
  // The prompt names the sandbox's random path, and on a few of those the model answers without a call.
  const answered: Exchange[] = []
  for (let tries = 0; tries < TRIES; tries++) {
    const finding = await attempt(trial, binary, parts)
    if (finding) return finding
    answered.push(...frontOf(trial, parts).breaker.exchanges)
  }
  throw new Error(`In ${TRIES} tries, the model made no call that could be broken. It answered:\n${answers(answered)}`)
}

export const needsGateway = ({ protocol }: Trial) => protocol !== "chat"

const frontOf = (trial: Trial, { engine, gateway }: Parts) => (needsGateway(trial) && gateway) || engine

/** Undefined if no call was broken, and so nothing was measured. */
function attempt(trial: Trial, binary: string, parts: Parts): Promise<Finding | undefined> {
  const front = frontOf(trial, parts)
  const faulty = (trial.at === "engine" ? parts.engine : front).breaker
  const config = [settings(trial, front.origin, parts.key), trial.build === "ours" ? shortened : {}]

  return Lab.with({ binary, config, backoff: true, timeout: ANSWER_SECONDS * 1000 }, async (lab) => {
    const root = await lab.root()
    const after: { next?: Exchange; readable?: Promise<Json> } = {}
    const read = () => (after.readable ??= readable(root, trial))
    // The model would write the same bytes again, so the next request waits until what was kept has been read.
    const admit = async (exchange: Exchange) => {
      if (!faulty.broken) return
      after.next ??= exchange
      await read()
    }
    for (const { breaker } of new Set([parts.engine, front]))
      breaker.begin({
        fault: breaker === faulty ? trial.fault : undefined,
        admit: breaker === front.breaker ? admit : undefined,
      })

    const child = await root.spawn({ agent: "writer", prompt: TASK })
    // A rescue may end one run and start another, so only the parent's call tells that the child is done.
    const call = { over: false }
    void child.result.catch(() => {}).then(() => (call.over = child.events().some(isRunEnd)))
    await within(ANSWER_SECONDS, () => faulty.broken || call.over)
    const streamed = faulty.broken?.input
    if (!streamed) return undefined

    await within(WAIT_SECONDS, () => after.next || call.over)
    const kept = found(streamed, await read())
    const { next } = after
    const written = () => lab.sandbox.read(FILE)
    // A model that rambles up to its token limit is asked to go on, which takes minutes. Only its first answer counts.
    if (next) await within(ANSWER_SECONDS, () => call.over || (next.over && (!next.input || written() !== undefined)))
    return {
      ...trial,
      streamed: Buffer.byteLength(streamed),
      kept,
      next: next && { carried: found(streamed, next.request), accepted: accepted(next) },
      file: written(),
      exchanges: front.breaker.exchanges,
    }
  })
}

const accepted = ({ status, input, text }: Exchange) => status === 200 && input + text !== ""

const answers = (exchanges: Exchange[]) =>
  exchanges
    .map(({ status, input, text, answer }) => `  ${status ?? "no status"} ${JSON.stringify(text + input || answer)}`)
    .join("\n")

const shortened = rescueAfter(`${STALL_SECONDS} seconds`)

const rule = (action: string, effect: string) => ({ action, resource: "*", effect })

function settings({ protocol }: Trial, origin: string, apiKey: string) {
  const model = protocol === "anthropic" ? ALIASES.anthropic : ALIASES.responses
  return {
    providers: {
      live: {
        package: endpoints[protocol].provider.package,
        settings: { baseURL: `${origin}/v1`, apiKey },
        models: { [model]: { limit: { context: 200_000, output: 96 } } },
      },
    },
    agents: {
      writer: {
        mode: "subagent",
        description: "Writes a file",
        model: `live/${model}`,
        system: "You write files with the write tool.",
        permissions: [rule("*", "deny"), rule("edit", "allow")],
      },
    },
  }
}

/** All that a user can read of the child: its stored messages, and on our build its transcript. */
async function readable(root: Session, { build }: Trial) {
  const [child] = await root.children()
  if (!child) return []
  const transcript = () => root.server.http.rpc("subagent", "messages", { sessionID: child.id, full: true })
  return [await child.messages(), build === "ours" && (await transcript())]
}

/** How many bytes from the start of `streamed` stand in one string of `value`. A few may be there by chance. */
export function found(streamed: string, value: Json) {
  const texts = strings(value)
  for (let length = streamed.length; length >= 8; length--) {
    const start = streamed.slice(0, length)
    if (texts.some((text) => text.includes(start))) return Buffer.byteLength(start)
  }
  return 0
}

const strings = (value: Json): string[] =>
  typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(strings)

async function within(seconds: number, done: () => unknown) {
  const deadline = performance.now() + seconds * 1000
  while (!done() && performance.now() < deadline) await setTimeout(100)
}
