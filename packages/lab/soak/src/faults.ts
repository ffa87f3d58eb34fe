import { setTimeout } from "node:timers/promises"
import { faultFiles, Faults } from "#lab/faults"
import type { Lab } from "#lab/lab"
import { justAnswer } from "#lab/model"
import type { Session } from "#lab/session"
import type { Step } from "#lab/step"
import { withEvidence } from "./evidence"
import { MISHAPS } from "./mishaps"
import type { Random } from "./random"
import { marker, read, unattended } from "./record"
import { Witness } from "./witness"

// Four parents at a time each give work to four children. At even distances a fault strikes for 50 to 400 ms: a locked
// store, failed writes, failed reads or a suspended process. Or the clock steps by up to an hour. The faults also hit
// opencode's own statements, so runs are counted on the event stream, not in the store.

const PARENTS = 4
const ROUNDS_PER_ROOT = 6
const CHILDREN_PER_ROUND = 4

const LIMITED = { experimental: { subagent_supervision: { limits: { running: 2, steps: 100, duration: "1 hour" } } } }

interface Size {
  runs: number
  faults: number
  /** With a queue and a meter for each child. No cap is reached, since any fault may add steps. */
  limited?: boolean
}

/** Plays at least `size.runs` child runs with `size.faults` faults among them, and then counts their results. */
export function underFaults(size: Size, random: Random, progress: (line: string) => void) {
  const config = [unattended.config ?? [], size.limited ? LIMITED : []].flat()
  return withEvidence({ ...unattended, config, files: faultFiles }, async (lab) => {
    const faults = new Faults(lab)
    const witness = new Witness(lab)
    const parents = new Parents(lab, witness)
    const kinds = new Map<string, number>()
    const state = { injected: 0 }

    const inject = async (random: Random) => {
      for (; state.injected < size.faults; state.injected++) {
        const due = Math.max(witness.count + 1, ((state.injected + 0.5) * size.runs) / size.faults)
        while (witness.count < due) await setTimeout(10)
        const [kind, cause] = random.pick(Object.entries(MISHAPS))
        await cause(faults, random)
        kinds.set(kind, (kinds.get(kind) ?? 0) + 1)
      }
    }
    const wanted = () => witness.count < size.runs || state.injected < size.faults
    const ticker = setInterval(() => progress(`${witness.count} runs, ${state.injected} faults`), 30_000)
    const playing = Array.from({ length: PARENTS }, (_, index) => parents.play(random.split(index), wanted))
    await Promise.all([inject(random.split("faults")), ...playing]).finally(() => clearInterval(ticker))

    // A result that comes only with the next start counts as lost, and one that comes again with it as doubled.
    const { lost } = await parents.audit()
    await lab.restart()
    const { doubled } = await parents.audit()
    const failedRuns = [...witness.runs.values()].flat().filter((run) => run.outcome !== "succeeded").length
    const { hanging } = parents
    const { count: runs, rescues } = witness
    return { runs, failedRuns, rescues, kinds, failures: faults.failures().length, lost, doubled, hanging }
  })
}

/** Parents that give work to several children at a time. Any request may fail, so they count on no step to come. */
class Parents {
  readonly hanging: string[] = []
  private readonly roots: Session[] = []
  /** What each root does in its next step. */
  private readonly plans = new Map<string, (step: Step) => void>()
  private readonly prompts = new Map<string, number>()

  constructor(
    private readonly lab: Lab,
    private readonly witness: Witness,
  ) {
    const mark = marker()
    lab.model.respond((step) => {
      const { sessionID, parentID } = step.request
      if (parentID) return step.text(mark("answer")).end()
      const plan = this.plans.get(sessionID) ?? justAnswer
      this.plans.delete(sessionID)
      return plan(step)
    })
  }

  async play(random: Random, wanted: () => boolean) {
    while (wanted()) {
      const root = await this.lab.poll("a new root", () => this.lab.root().catch(() => undefined))
      this.roots.push(root)
      for (let round = 0; round < ROUNDS_PER_ROOT && wanted(); round++) {
        await this.delegate(root, random)
        if (!(await this.rests(root))) break
      }
    }
  }

  async audit() {
    const pairs = []
    for (const root of this.roots) {
      const { results } = await read(root)
      for (const childID of this.witness.children.get(root.id) ?? []) {
        const own = results.filter((result) => result.childID === childID)
        pairs.push(this.witness.pair(childID, own, 1 + (this.prompts.get(childID) ?? 0)))
      }
    }
    return { lost: pairs.flatMap((pair) => pair.lost), doubled: pairs.flatMap((pair) => pair.doubled) }
  }

  private async delegate(root: Session, random: Random) {
    const known = (this.witness.children.get(root.id) ?? []).slice(-CHILDREN_PER_ROUND)
    const calls: [tool: string, input: object][] = []
    const requests: (() => Promise<unknown>)[] = [() => root.prompt("Delegate.")]
    for (let index = 0; index < CHILDREN_PER_ROUND; index++) {
      const sessionID = random.chance(0.7) ? known[index] : undefined
      const way = random.pick(sessionID ? ["subagent", "subagent", "send", "HTTP"] : ["subagent"])
      const task = { agent: "general", description: "Scripted task", background: random.chance(0.5) }
      if (sessionID) this.prompts.set(sessionID, (this.prompts.get(sessionID) ?? 0) + 1)
      if (way === "subagent") calls.push(["subagent", { ...task, sessionID, prompt: "Do it." }])
      if (way === "send") calls.push(["subagent_send", { sessionID, prompt: "Do it." }])
      if (way === "HTTP" && sessionID) requests.push(() => this.lab.session(sessionID).prompt("Do it."))
    }
    this.plans.set(root.id, (step) => calls.reduce((step, call) => step.call(...call), step.text("On it.")).end())
    await Promise.allSettled(requests.map((request) => request()))
  }

  /** False if the tree does not come to rest within the lab's deadline, which is far longer than any fault. */
  private async rests(root: Session) {
    const idle = async () => {
      await root.server.http.post(`/experimental/session/${root.id}/wait`)
      return (await root.snapshot()).tree.state === "idle"
    }
    const rested = await this.lab.poll(`${root.id} to rest`, () => idle().catch(() => false)).catch(() => false)
    if (!rested) this.hanging.push(root.id)
    return rested
  }
}
