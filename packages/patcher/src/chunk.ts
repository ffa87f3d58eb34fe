import { parse } from "acorn"
import type { Scope } from "eslint"
import { analyze } from "eslint-scope"
import type { Identifier, Node, Program } from "estree"

// Kept on each node, because a map of a million nodes takes seconds to fill.
const PARENT = Symbol("parent")

export function span(node: Node) {
  const [start, end] = node.range ?? [0, 0]
  return { start, end }
}

/** One script of the release. It is parsed, and its scopes are worked out, only when something asks. */
export class Chunk {
  #tree?: { program: Program; nodes: Node[] }
  #scopes?: ReturnType<typeof analyze>

  constructor(
    readonly name: string,
    readonly source: string,
  ) {}

  get program() {
    return this.#parsed().program
  }

  nodes() {
    return this.#parsed().nodes
  }

  parent(node: Node): Node | undefined {
    return Reflect.get(node, PARENT)
  }

  /** The nodes that enclose this one, nearest first. */
  ancestors(node: Node): Node[] {
    const parent = this.parent(node)
    return parent ? [parent, ...this.ancestors(parent)] : []
  }

  /** The variable that `name` means at `node`. */
  lookup(name: string, node: Node): Scope.Variable | undefined {
    this.#scopes ??= analyze(this.program, {
      ecmaVersion: 2022,
      sourceType: "module",
      fallback: "iteration",
      ignoreEval: true,
    })
    const scopes = this.#scopes
    const from = (scope: Scope.Scope | null | undefined): Scope.Variable | undefined =>
      scope ? (scope.set.get(name) ?? from(scope.upper)) : undefined
    const owner = this.ancestors(node).find((ancestor) => scopes.acquire(ancestor, true))
    return from(owner && scopes.acquire(owner, true))
  }

  /** The variable that an identifier declares or refers to. */
  variable(identifier: Identifier) {
    const inner = this.lookup(identifier.name, identifier)
    const definition = inner?.defs[0]
    // A class declaration binds its name twice: inside the class, and around it.
    if (definition?.node.type === "ClassDeclaration") return this.lookup(identifier.name, definition.node)
    const parent = this.parent(identifier)
    if (parent?.type === "FunctionDeclaration" && parent.id === identifier) return this.lookup(identifier.name, parent)
    return inner
  }

  #parsed() {
    if (this.#tree) return this.#tree
    const program = parse(this.source, { ecmaVersion: "latest", sourceType: "module", ranges: true }) as Program
    const nodes: Node[] = []
    walk(program, (node, parent) => nodes.push(Object.assign(node, { [PARENT]: parent })))
    return (this.#tree = { program, nodes })
  }
}

/** Visits everything below `root`. */
export function walk(root: Node, visit: (node: Node, parent: Node) => void) {
  for (const key in root) {
    const value: unknown = Reflect.get(root, key)
    if (typeof value !== "object" || key === "range") continue
    for (const child of Array.isArray(value) ? value : [value]) {
      if (!isNode(child)) continue
      visit(child, root)
      walk(child, visit)
    }
  }
}

function isNode(value: unknown): value is Node {
  return typeof value === "object" && value !== null && "type" in value
}

/** The name of a property or member that is written out: `a` in `{ a: 1 }`, `{ "a": 1 }`, `x.a` and `x["a"]`. */
export function keyOf(node: Node) {
  if (node.type !== "Property" && node.type !== "MemberExpression") return
  const key = node.type === "Property" ? node.key : node.property
  if (key.type === "Literal") return String(key.value)
  if (key.type === "Identifier" && !node.computed) return key.name
}
