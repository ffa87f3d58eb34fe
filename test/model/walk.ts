import type { Random } from "#soak/random"
import { play, type Move } from "./moves"
import type { Node } from "./node"
import type { World } from "./world"

const SESSIONS = 7
const DEPTH = 3
const MODES = ["foreground", "background", "background"] as const
const DELIVERIES = ["steer", "queue", "interrupt"] as const

const WEIGHTS: Record<Move[0], number> = {
  answer: 22,
  cut: 4,
  overload: 3,
  refuse: 4,
  ask: 4,
  allow: 3,
  reject: 6,
  spawn: 12,
  fork: 5,
  reuse: 4,
  send: 12,
  cancel: 5,
  remove: 3,
  status: 3,
  shell: 3,
  endShell: 3,
  prompt: 8,
  interrupt: 3,
  delete: 1,
  restart: 1,
  racePrompt: 3,
  raceInterrupt: 3,
  raceSend: 8,
  raceCancel: 8,
}

/** The moves that a session can make, or that can be made on it. */
function* options(world: World, node: Node): Generator<Move> {
  yield ["prompt", node, "steer"]
  yield ["prompt", node, "queue"]
  if (node.parent) yield ["delete", node]
  if (node.running) yield ["interrupt", node]
  if (node.shells.length > 0) yield ["endShell", node]
  if (node.phase === "asking") yield* (["allow", "reject"] as const).map((reply): Move => [reply, node])
  if (node.phase !== "thinking") return
  if (node.parent) yield ["ask", node]
  yield ["answer", node]
  yield ["refuse", node]
  yield ["shell", node]
  if (node.retries < 2) yield* [429, 500].map((status): Move => ["overload", node, status])
  if (node.retries < 2 && !node.rest) yield ["cut", node]
  const room = node.depth < DEPTH && world.root.subtree.length < SESSIONS
  if (room) yield* MODES.map((mode): Move => ["spawn", node, mode])
  for (const target of node.below) {
    yield ["status", node]
    yield ["cancel", node, target]
    yield ["remove", node, target]
    if (room) yield* MODES.map((mode): Move => ["fork", node, target, mode])
    if (target.parent !== node) continue
    yield* MODES.map((mode): Move => ["reuse", node, target, mode])
    yield* DELIVERIES.map((delivery): Move => ["send", node, target, delivery])
  }
}

/** The races of a child that is about to end its run. */
function* races(world: World, node: Node, random: Random): Generator<Move> {
  const { parent } = node
  if (!parent || node.phase !== "thinking" || world.records.get(node)!.inbox > 0) return
  if (node.below.some((each) => each.running)) return
  const lead = Math.round(random.between(-25, 25))
  yield ["racePrompt", node, lead]
  yield ["raceInterrupt", node, lead]
  if (parent.phase === "thinking") yield* DELIVERIES.map((delivery): Move => ["raceSend", node, lead, delivery])
  if (parent.phase === "thinking") yield ["raceCancel", node, lead, parent, node]
  if (parent.parent?.phase !== "thinking") return
  yield ["raceCancel", node, lead, parent.parent, node]
  yield ["raceCancel", node, lead, parent.parent, parent]
}

/** Makes `length` random moves, and then brings the tree to rest. */
export async function walk(world: World, random: Random, { length, racing }: { length: number; racing: boolean }) {
  while (world.log.length < length) {
    const all: Move[] = world.root.subtree.flatMap((node) => [
      ...options(world, node),
      ...(racing ? races(world, node, random) : []),
    ])
    all.push(["restart", "serve"], ["restart", "service"])
    // A root without children shows nothing.
    const opening = world.root.phase === "thinking" ? "spawn" : "prompt"
    const possible = all.filter(([name]) => world.root.below.length > 0 || name === opening)
    const names = [...new Set(possible.map(([name]) => name))]
    const name = random.pick(names.flatMap((each) => Array(WEIGHTS[each]).fill(each)))
    await play(world, ...random.pick(possible.filter((move) => move[0] === name)))
  }
  await finish(world)
}

/** Ends every shell and every run. The root then takes one more turn, in which whatever came late would show. */
export async function finish(world: World) {
  const rest = async () => {
    const node = world.root.subtree.findLast(
      (each) => ["thinking", "asking"].includes(each.phase) || each.shells.length > 0,
    )
    if (!node) return
    const move = node.phase === "asking" ? "allow" : "answer"
    await play(world, node.shells.length > 0 ? "endShell" : move, node)
    await rest()
  }
  await rest()
  await play(world, "prompt", world.root, "steer")
  if (world.root.below.length > 0) await play(world, "status", world.root)
  await rest()
}
