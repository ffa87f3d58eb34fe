import { isRunEnd, isToolEnd, namesChild, type Event } from "#lab/wire"
import type { Node } from "./node"
import type { World } from "./world"

export type Mode = "foreground" | "background"

export function say(world: World, node: Node, step = world.take(node)) {
  const answer = node.rest ?? world.mark("answer")
  step.text(node.rest ? answer.slice(-1) : answer).end()
  Object.assign(node, { rest: undefined, retries: 0 }).answers.push(answer)
  return answer
}

/** Ends a run before its turn is over. Whether input that is waiting then starts another is opencode's choice. */
export async function abort(world: World, node: Node, outcome: "failed" | "interrupted", cause: () => unknown) {
  const since = world.lab.events.mark()
  const waiting = world.records.get(node)!.inbox > 0
  await cause()
  node.end(outcome)
  await world.session(node).event(isRunEnd, { since })
  const active = async () => node.id in (await world.lab.http.get("/session/active")).data
  await world.until(`${node.name} to rest`, async () => world.held(node) || !(await active()))
  if (waiting && world.held(node)) node.wake()
}

export function prompt(world: World, node: Node) {
  const mark = world.mark("prompt")
  node.prompts.push(mark)
  return mark
}

export async function call(
  world: World,
  node: Node,
  tool: string,
  input: object,
  until: (event: Event) => unknown = isToolEnd,
) {
  const since = world.lab.events.mark()
  const [callID] = world.take(node).call(tool, input).end().sent.callIDs
  Object.assign(node, { rest: undefined, retries: 0 })
  const event = await world.session(node).event((event) => event.data.id === callID && until(event), { since })
  if (event.type === "session.tool.failed") throw new Error(`${tool} failed: ${event.data.error.message}`)
  return event
}

export async function create(world: World, node: Node, mode: Mode, tool: string, input: object) {
  const child = world.add(node)
  const background = mode === "background"
  world.log.push(`${world.log.pop()} -> ${child.name}`)
  const event = await call(world, node, tool, { ...input, prompt: prompt(world, child), background }, namesChild)
  child.id = event.data.metadata.sessionID
  world.stream.catchUp()
  child.launch(background)
}

/** Gives up the requests of the sessions that `stop` ends, so that a new one is not taken for the old. */
export function stopping(world: World, stop: () => void) {
  const thinking = world.root.subtree.filter((node) => node.phase === "thinking")
  stop()
  thinking.filter((node) => !node.running).forEach((node) => world.take(node))
}

/** A cancel drops the unread prompts of a subtree. Results stay. */
export function dropInput(world: World, top: Node) {
  for (const node of top.subtree) {
    const { prompts } = world.records.get(node)!
    node.prompts = node.prompts.filter((mark) => !prompts.some((each) => each.mark === mark && each.pending))
  }
}
