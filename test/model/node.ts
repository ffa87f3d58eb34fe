import { STATES, summary } from "#soak/record"

/** The model of one session: what it should be doing, and what its parent must have been told. */
export class Node {
  id = ""
  children: Node[] = []
  /**
   * `thinking` has a model request open, `blocked` waits for a foreground child, `held` has ended its turn while a
   * descendant runs, and `claimed` was cut off by a crash.
   */
  phase: "idle" | "thinking" | "asking" | "blocked" | "held" | "claimed" = "idle"
  outcome?: keyof typeof STATES
  /** It was last launched in the background, or left background work when its call returned. */
  background = false
  /** How the result of this run travels: as that of a call, as a notice that wakes the parent, or as one that waits. */
  route: "call" | "wake" | "wait" = "wait"
  answers: string[] = []
  /** The rest of an answer whose stream was cut. */
  rest?: string
  /** Provider errors and cuts in a row. */
  retries = 0
  shells: string[] = []
  prompts: string[] = []
  /** What its parent has got, by each way. */
  told = { notice: [] as string[], call: [] as string[] }
  deleted = false

  constructor(
    readonly name: string,
    readonly parent?: Node,
  ) {
    parent?.children.push(this)
  }

  get depth(): number {
    return this.parent ? this.parent.depth + 1 : 0
  }

  get subtree(): Node[] {
    return [this, ...this.below]
  }

  get below(): Node[] {
    return this.children.filter((child) => !child.deleted).flatMap((child) => child.subtree)
  }

  get running() {
    return this.phase !== "idle" && this.phase !== "claimed"
  }

  get hasBackground() {
    return this.subtree.some((node) => node.shells.length > 0) || this.below.some((node) => node.running)
  }

  get state() {
    if (this.phase === "held") return "waiting"
    if (this.running) return this.phase === "asking" ? "needs_input" : "running"
    if (this.phase === "claimed") return "claimed"
    return `${this.hasBackground ? "waiting" : "idle"} ${this.outcome}`
  }

  /** Input arrives. It joins the run, or starts one, which takes over the answers of a run that a crash cut off. */
  wake() {
    if (this.phase === "held") this.phase = "thinking"
    if (this.running) return
    this.phase = "thinking"
    this.route = this.background ? "wake" : "wait"
  }

  /** Its parent prompts it through a tool. A run that is in the background stays there. */
  launch(background: boolean) {
    const detached = background || (this.running && this.route === "wake")
    this.background = background
    this.wake()
    this.route = detached ? "wake" : "call"
    if (!detached) this.parent!.phase = "blocked"
  }

  /** Its run ends, and its parent gets the one result. */
  end(outcome: keyof typeof STATES) {
    const result = summary(STATES[outcome], this.answers)
    // A foreground child goes with an interrupt, and its result waits for the next turn.
    const child = this.children.find((each) => each.running && each.route === "call")
    child?.told.notice.push(summary("cancelled", child.answers))
    this.stop(outcome)
    if (!this.parent) return
    this.told[this.route === "call" ? "call" : "notice"].push(result)
    if (this.route === "call") this.parent.phase = "thinking"
    if (this.route === "call" && outcome !== "interrupted" && this.hasBackground) this.background = true
    if (this.route === "wake") this.parent.wake()
  }

  /** Ends each held run here that has nothing left to wait for, from the bottom up. */
  letGo() {
    for (const node of this.subtree.toReversed())
      if (node.phase === "held" && !node.below.some((each) => each.running)) node.end("succeeded")
  }

  /** Its run ends and nobody is told. A foreground child ends with it. */
  stop(outcome: keyof typeof STATES = "interrupted") {
    this.children.find((child) => child.running && child.route === "call")?.stop()
    Object.assign(this, { phase: "idle", outcome, answers: [], rest: undefined, retries: 0 })
  }

  /** `caller` cancels it, with all below it. */
  cancel(caller: Node) {
    const parent = this.parent!
    const blocking = this.running && this.route === "call"
    const awaited = this.phase !== "idle" || this.hasBackground
    for (const node of this.subtree) {
      if (node.phase !== "idle") node.stop()
      node.shells = []
    }
    if (parent === caller || !awaited) return
    this.told[blocking ? "call" : "notice"].push("cancelled")
    if (blocking) parent.phase = "thinking"
    if (this.background && parent.phase !== "claimed") parent.wake()
  }

  /** The server dies. A service then resumes the root unless that was held, and each run in the background. */
  restart(service: boolean) {
    if (!this.parent && this.phase === "held") this.phase = "idle"
    const resumes = service && (!this.parent || this.route === "wake")
    if (this.phase !== "idle") this.phase = resumes ? "thinking" : "claimed"
    this.shells = []
    this.retries = 0
  }
}
