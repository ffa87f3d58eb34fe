import { isDeepStrictEqual } from "node:util"
import type { Lab } from "#lab/lab"
import { sessionOf, type Event } from "#lab/wire"
import type { Node } from "./node"

/** The state of a status record as the model has it, which does not tell a retry from the request that follows it. */
export const stateOf = ({ state, outcome }) => [state === "retrying" ? "running" : state, outcome].join(" ").trim()

export const treeOf = ({ state, active, needsInput }) =>
  [state, active, ...needsInput.map((ask) => ask.sessionID).sort()].join(" ")

/** What a client that only follows the events believes, and the rules that any one event broke. */
export class Stream {
  tree = "idle 0"
  readonly states = new Map<Node, string>()
  readonly busy = new Set<Node>()
  readonly faults: string[] = []
  private readonly last = new Map<string, string>()
  private readonly unread: Event[] = []
  private readonly over = new AbortController()

  constructor(
    lab: Lab,
    private readonly nodes: Node[],
  ) {
    lab.events.on((event) => {
      this.unread.push(event)
      this.catchUp()
    }, this.over.signal)
  }

  close() {
    this.over.abort()
  }

  /** The events of a new child wait until the model knows its ID. */
  catchUp() {
    if (this.nodes.every((node) => node.id)) this.unread.splice(0).forEach((event) => this.fold(event))
  }

  /** After a restart a client starts from a snapshot, which the world compares with the model. */
  reset(tree: string) {
    this.tree = tree
    this.last.clear()
    this.busy.clear()
    for (const node of this.nodes) {
      this.states.set(node, node.state)
      if (node.running) this.busy.add(node)
    }
  }

  private fold({ type, data, metadata }: Event) {
    const root = this.nodes[0]
    if (type === "rpc.subagent.tree" && data.rootSessionID === root.id) {
      this.tree = treeOf(data)
      this.change("the tree", `${this.tree}${data.held ? ", held" : ""}`)
    }
    const node = this.nodes.find((each) => each.id === sessionOf({ data } as Event))
    if (!node) return
    const lineage = node.parent && { sessionID: node.id, parentID: node.parent.id, rootSessionID: root.id }
    if (!isDeepStrictEqual(metadata?.lineage, lineage))
      this.faults.push(`${type} of ${node.name} has the lineage ${JSON.stringify(metadata?.lineage)}`)
    if (type === "session.status") {
      this.busy[data.status.type === "idle" ? "delete" : "add"](node)
      this.change(`session.status of ${node.name}`, JSON.stringify(data.status))
    }
    if (type === "rpc.subagent.state") {
      this.states.set(node, stateOf(data))
      const previous = this.change(`the state of ${node.name}`, data.state)
      if (previous && previous !== data.previous)
        this.faults.push(`${node.name} went from ${previous} to ${data.state}, but previous is ${data.previous}`)
    }
  }

  private change(what: string, value: string) {
    const previous = this.last.get(what)
    if (previous === value) this.faults.push(`${what} was sent twice in a row as ${value}`)
    this.last.set(what, value)
    return previous
  }
}
