import { once } from "node:events"
import { setTimeout } from "node:timers/promises"
import type { Lab } from "#lab/lab"
import type { Session } from "#lab/session"
import { audit } from "./audit"
import { withEvidence } from "./evidence"
import type { Random } from "./random"
import { unattended } from "./record"
import { Traffic } from "./traffic"

// Two parents play while one child streams text and another a tool input, a numbered piece every 50 ms. The server gets
// SIGKILL after two to four seconds, or every third time SIGTERM, and comes back as `serve` or `serve --service`. A piece
// ages from when the model sent it, so a server that is starved of CPU for a second or more can fail this.

/** What was streamed longer ago than this must survive a crash. */
export const GRACE_MS = 2_000
const PIECE_EVERY_MS = 50
const SHUTDOWN_EVERY = 3

/** Kills one server `count` times under load, and counts what each restart cannot give back. */
export function kills(count: number, random: Random, progress: (line: string) => void) {
  return withEvidence(unattended, async (lab) => {
    const traffic = new Traffic(lab)
    const pieces: Piece[] = []
    const lost: string[] = []
    for (let kill = 1; kill <= count; kill++) {
      const earlier = traffic.roots.length
      pieces.push(...(await crash(traffic, random.split(kill), kill % SHUTDOWN_EVERY === 0)))
      const roots = traffic.roots.slice(earlier)
      for (const root of roots) await continueOrphans(root)
      lost.push(...(await audit(roots)).lost)
      progress(`${kill} of ${count} kills`)
    }
    // Any later start could have delivered a result again.
    const total = await audit(traffic.roots)
    const missing = pieces.filter((piece) => !piece.kept)
    return {
      ...total,
      shutdowns: Math.floor(count / SHUTDOWN_EVERY),
      lost: [...new Set([...lost, ...total.lost])],
      pieces: pieces.filter(({ age }) => age > GRACE_MS).length,
      lostPieces: missing.filter(({ age }) => age > GRACE_MS).map(({ name, age }) => `${name}, ${age} ms old`),
      oldestMissingMs: Math.max(0, ...missing.map(({ age }) => age)),
    }
  })
}

interface Piece {
  name: string
  /** How long before the kill the model sent it. */
  age: number
  /** Both `session_messages` and a fork have it. */
  kept: boolean
}

async function crash(traffic: Traffic, random: Random, shutdown: boolean): Promise<Piece[]> {
  const { lab } = traffic
  const root = await lab.root()
  traffic.roots.push(root)
  const writers = [await write(traffic, root, "text"), await write(traffic, root, "tool input")]
  const killed = new AbortController()
  const parents = [1, 2].map((index) => traffic.play(random.split(index), () => !killed.signal.aborted, killed.signal))
  await Promise.race([moment(traffic, random), ...parents])

  const killedAt = Date.now()
  killed.abort()
  if (shutdown) await lab.server.stop()
  await lab.restart({ service: random.chance(0.5) })
  await root.rested()
  const pieces: Piece[] = []
  for (const { child, sent } of writers) {
    const copies = [await transcript(root, child), await forked(lab, root, child)]
    for (const [text, at] of sent)
      pieces.push({
        name: `${child.id} ${text}`,
        age: killedAt - at,
        kept: copies.every((copy) => copy.includes(text)),
      })
  }
  return pieces
}

/** Any moment, or half of the time one just after a child's answer, when its result is on the way. */
async function moment(traffic: Traffic, random: Random) {
  await setTimeout(random.between(GRACE_MS, 2 * GRACE_MS))
  if (random.chance(0.5)) return
  await once(traffic, "answered")
  await setTimeout(random.between(0, 40))
}

/** Starts a child that streams numbered pieces until its connection is lost. */
async function write(traffic: Traffic, root: Session, kind: "text" | "tool input") {
  const taken = traffic.lab.model.take((request) => request.parentID === root.id)
  const child = await root.spawn({ background: true })
  const step = await taken
  const sent = new Map<string, number>()
  if (kind === "tool input") step.toolInput("write", '{"path":"notes.md","content":"')
  const timer = setInterval(() => {
    const piece = `(${kind} ${sent.size})`
    sent.set(piece, Date.now())
    step[kind === "text" ? "text" : "moreInput"](piece)
  }, PIECE_EVERY_MS)
  void step.closed.then(() => clearInterval(timer))
  return { child, sent }
}

const transcript = async (root: Session, child: Session) =>
  (await root.call("session_messages", { sessionID: child.id, full: true })).text

/** What the model of a fork is shown. The fork is deleted again, because its history holds runs that are not its own. */
async function forked(lab: Lab, root: Session, child: Session) {
  const taken = lab.model.take((request) => request.parentID === root.id)
  const fork = await root.launch("subagent_fork", { sessionID: child.id, prompt: "Go on.", background: true })
  const { request } = await taken
  await fork.remove()
  await root.rested()
  return request.text
}

/** A run that the crash cut off has no result yet. Its answers belong in that of the run which continues it. */
async function continueOrphans(root: Session) {
  for (const { sessionID, state } of await root.rested()) {
    if (state !== "claimed") continue
    await root.server.session(sessionID).prompt("Go on.")
    await root.server.session(sessionID).idle()
  }
}
