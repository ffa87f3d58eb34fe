import { Layer } from "effect"

type AnyLayer = Layer.Layer<never, unknown, unknown>

/** A node of the host's layer graph. It keeps its definition under a symbol. */
type HostNode = object

interface Definition {
  readonly name: string
  implementation?: AnyLayer
  dependencies?: HostNode[]
}

/** A node of ours, as `#host/app-node` leaves it. One of the host's is its name. */
type Wanted =
  | string
  | {
      readonly name?: string
      readonly service?: { key: string }
      readonly layer: AnyLayer
      readonly deps: readonly Wanted[]
      readonly tag: string
    }

/** A change to one of the host's nodes: more dependencies, and a layer around its own. A later change is the outer one. */
export interface Amendment {
  readonly node: unknown
  readonly deps?: readonly unknown[]
  readonly layer?: (theirs: AnyLayer) => AnyLayer
}

export type Compile = (root: HostNode, options?: object) => unknown

/** The host's function that makes a node from its options and its tag. */
export interface Host {
  readonly makeNode: (options: object, tag: string) => HostNode
}

/** Only a server has this node, so what it depends on starts with the server. */
export const restart = "@opencode/SessionRestart"

/** Has our layer take the place of the host's, and build on it. */
export const around = (ours: AnyLayer) => (theirs: AnyLayer) => Layer.provide(ours, theirs)

const definitionOf = (node: HostNode): Definition =>
  (node as Record<symbol, Definition>)[Object.getOwnPropertySymbols(node)[0] as symbol] as Definition

// opencode compiles a graph for the server and one for each location, and a node of ours is made once for all.
const made = new Map<Wanted, HostNode>()
const seen = new WeakSet<HostNode>()

/** Wraps the function that compiles a layer graph, and amends each node the first time that a graph has it. */
export const amend =
  (amendments: readonly Amendment[]) =>
  (compile: Compile, host: Host): Compile => {
    const visit = (node: HostNode, fresh: Definition[]): Definition[] => {
      if (seen.has(node)) return fresh
      seen.add(node)
      const definition = definitionOf(node)
      if (!made.has(definition.name)) made.set(definition.name, node)
      fresh.push(definition)
      for (const dependency of definition.dependencies ?? []) visit(dependency, fresh)
      return fresh
    }

    const resolve = (wanted: Wanted): HostNode => {
      const known = made.get(wanted)
      if (known) return known
      if (typeof wanted === "string") throw new Error(`opencode's layer graph has no node ${wanted}`)
      const node = host.makeNode({ ...wanted, deps: wanted.deps.map(resolve) }, wanted.tag)
      made.set(wanted, node)
      return node
    }

    return (root, options) => {
      for (const definition of visit(root, []))
        for (const { deps = [], layer } of amendments.filter(({ node }) => node === definition.name)) {
          if (!definition.implementation || !definition.dependencies) continue
          if (layer) definition.implementation = layer(definition.implementation)
          definition.dependencies = [...definition.dependencies, ...(deps as Wanted[]).map(resolve)]
        }
      return compile(root, options)
    }
  }
