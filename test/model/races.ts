import { read } from "#soak/record"
import { after } from "#soak/traffic"
import { call, dropInput, prompt, say } from "./acts"
import type { Node } from "./node"
import type { World } from "./world"

/**
 * Moves that are made as a child ends its answer, which is sent `lead` ms before them. Either may come first. The store
 * says which did, and all else must then be as if they had been made in that order.
 */
export const races = {
  async racePrompt(world: World, node: Node, lead: number) {
    await race(world, node, lead, async () => {
      await world.session(node).prompt(prompt(world, node))
      await reads(world, node)
    })
    node.wake()
  },

  async raceSend(world: World, node: Node, lead: number, delivery: "steer" | "queue" | "interrupt") {
    const ended = await race(world, node, lead, async () => {
      await call(world, node.parent!, "subagent_send", { sessionID: node.id, prompt: prompt(world, node), delivery })
      await reads(world, node)
    })
    if (delivery === "interrupt" && !ended) node.stop()
    node.launch(true)
  },

  async raceInterrupt(world: World, node: Node, lead: number) {
    const ended = await race(world, node, lead, async () => {
      await world.session(node).interrupt()
      await world.session(node).idle()
    })
    if (!ended) node.end("interrupted")
  },

  /** `target` is the child, or its parent. */
  async raceCancel(world: World, node: Node, lead: number, caller: Node, target: Node) {
    dropInput(world, target)
    const via = node.route === "call" ? "call" : "notice"
    const ended = await race(world, node, lead, () => call(world, caller, "subagent_cancel", { sessionID: target.id }))
    target.cancel(caller)
    if (!ended || target === node) return
    // The result may or may not have reached the parent, and woken it, before the cancel did.
    const { results } = await read(world.session(target))
    const got = results.filter((result) => result.childID === node.id && result.via === via)
    if (got.length < node.told[via].length) node.told[via].pop()
    target.outcome = (await world.session(target).info()).outcome
  },
}

/** Gives whether the run ended before the rival move took effect. */
async function race(world: World, node: Node, lead: number, rival: () => Promise<unknown>) {
  const step = world.take(node)
  const [answer] = await Promise.all([after(-lead, () => say(world, node, step)), after(lead, rival)])
  const { runs } = await read(world.session(node))
  const ended = runs.some((run) => run.outcome === "succeeded" && run.answers.includes(answer))
  world.log.push(`${world.log.pop()} (the run ended ${ended ? "first" : "second"})`)
  if (ended) node.end("succeeded")
  return ended
}

const reads = (world: World, node: Node) =>
  world.until(`${node.name} to read its prompt`, () => world.held(node)?.request.text.includes(node.prompts.at(-1)!))
