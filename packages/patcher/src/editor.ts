import type { Node } from "estree"
import MagicString from "magic-string"
import { keyOf, span, type Chunk } from "./chunk"
import { BuildError } from "./error"
import type { Edit } from "./seam"

/** The code for one of our exports, and for the object of host values that it is given. */
export interface Invocation {
  readonly callee: string
  readonly host: string
}

interface Insertion {
  readonly node: Node
  readonly prefix?: string
  readonly suffix?: string
}

/** Collects the edits of one chunk. They only add text, so edits of nested or equal nodes cannot clash. */
export class Editor {
  #insertions: Insertion[] = []
  #replacements: { node: Node; code: string }[] = []
  #header = new Set<string>()
  #footer = new Set<string>()
  #functions = new Map<Node, Invocation[]>()
  #tails = new Map<Node, string[]>()
  #keys = new Map<Node, Set<string | undefined>>()

  constructor(private readonly chunk: Chunk) {}

  /** Adds a top-level import or export. */
  declare(statement: string) {
    this.#footer.add(statement)
  }

  /** Adds a statement that runs before the chunk's own. */
  begin(statement: string) {
    this.#header.add(statement)
  }

  replace(node: Node, code: string) {
    this.#replacements.push({ node, code })
  }

  edit(node: Node, edit: Edit, ours: Invocation) {
    const code = `${ours.callee}(${ours.host})`
    switch (edit.type) {
      case "wrap":
        return this.#wrap(node, ours)
      case "append":
        return this.#extend(node, ["ArrayExpression"], code)
      case "spread":
        return this.#extend(node, ["ArrayExpression", "ObjectExpression"], `...${code}`)
      case "property":
        this.#claim(node, edit.key)
        return this.#extend(node, ["ObjectExpression"], `${JSON.stringify(edit.key)}:${code}`)
      case "before":
      case "after":
        return this.#beside(node, edit, code)
    }
  }

  toString() {
    const output = new MagicString(this.chunk.source)
    this.#replacements.forEach(({ node, code }) => output.update(span(node).start, span(node).end, code))
    const functions = [...this.#functions].map(([node, wrappers]) => wrapDeclaration(node, wrappers))
    // Inner nodes first, so that the text of an outer one goes round theirs.
    const depth = (insertion: Insertion) => this.chunk.ancestors(insertion.node).length
    for (const { node, prefix, suffix } of [...functions, ...this.#insertions].toSorted(
      (a, b) => depth(b) - depth(a),
    )) {
      if (prefix) output.prependRight(span(node).start, prefix)
      if (suffix) output.appendLeft(span(node).end, suffix)
    }
    this.#tails.forEach((items, node) => output.appendRight(span(node).end - 1, this.#tail(node, items)))
    return [...this.#header, output.toString(), ...this.#footer].join("\n;")
  }

  #wrap(node: Node, ours: Invocation) {
    if (node.type === "FunctionDeclaration")
      return void this.#functions.set(node, [...(this.#functions.get(node) ?? []), ours])
    const parent = this.chunk.parent(node)
    if (!isValue(node, parent))
      throw new BuildError(`it matches a ${node.type} that is not a value and cannot be wrapped`)
    this.#insertions.push({ node, prefix: ` (${ours.callee}((`, suffix: `),${ours.host}))` })
    if (parent?.type === "Property" && parent.shorthand && !this.#insertions.some((each) => each.node === parent))
      this.#insertions.push({ node: parent, prefix: `${keyOf(parent)}:` })
  }

  #extend(node: Node, types: Node["type"][], code: string) {
    if (!types.includes(node.type)) throw new BuildError(`it matches a ${node.type}, not a ${types.join(" or ")}`)
    this.#tails.set(node, [...(this.#tails.get(node) ?? []), code])
  }

  #tail(node: Node, items: string[]) {
    const last = this.chunk.source
      .slice(span(node).start, span(node).end - 1)
      .trimEnd()
      .at(-1)
    return (last === "," || last === "[" || last === "{" ? "" : ",") + items.join(",")
  }

  #claim(node: Node, key: string) {
    const keys = this.#keys.get(node) ?? new Set(node.type === "ObjectExpression" ? node.properties.map(keyOf) : [])
    if (keys.has(key)) throw new BuildError(`the object already has the key "${key}"`)
    this.#keys.set(node, keys.add(key))
  }

  #beside(node: Node, edit: Extract<Edit, { type: "before" | "after" }>, code: string) {
    const path = [node, ...this.chunk.ancestors(node)]
    const index = path.findIndex(isStatement)
    const statement = path[index]
    if (!statement || path.slice(1, index).some(isFunction))
      throw new BuildError("it is in an arrow function that has no statements; wrap the expression instead")
    if (edit.type === "after" && ["ReturnStatement", "ThrowStatement"].includes(statement.type))
      throw new BuildError(`nothing runs after a ${statement.type}`)
    const owner = path.slice(index + 1).find(isFunction)
    if (edit.operator === "yield*" && !owner?.generator) throw new BuildError("yield* needs a generator around it")
    if (edit.operator === "await" && owner && !owner.async) throw new BuildError("await needs an async function")
    const call = `;${edit.operator ?? ""} ${code};`
    const listed = ["Program", "BlockStatement", "SwitchCase"].includes(path[index + 1]?.type ?? "")
    if (!listed && statement.type === "VariableDeclaration") throw new BuildError("it is in the head of a loop")
    const [open, close] = listed ? ["", ""] : ["{", "}"]
    const insertion = { node: statement, prefix: open, suffix: close }
    if (edit.type === "after") return void this.#insertions.push({ ...insertion, suffix: call + close })
    // A prefix goes in front of the earlier ones, and calls should run in the order of the series.
    this.#insertions.unshift({ ...insertion, prefix: open + call })
  }
}

// The name stays a function declaration, which may be called before its line is reached. Ours wraps on the first call.
function wrapDeclaration(node: Node, wrappers: Invocation[]): Insertion {
  const name = node.type === "FunctionDeclaration" ? node.id.name : ""
  const cache = `__wrapped${span(node).start}`
  const open = wrappers.map((ours) => `${ours.callee}(`).toReversed()
  const close = wrappers.map((ours) => `,${ours.host})`)
  return {
    node,
    prefix: `var ${cache};function ${name}(...__args){return(${cache}??=${open.join("")}`,
    suffix: `${close.join("")}).apply(this,__args)}`,
  }
}

function isValue(node: Node, parent: Node | undefined) {
  if (parent?.type === "Property" && (parent.method || parent.kind !== "init" || parent.value !== node)) return false
  if (parent?.type === "MethodDefinition") return false
  if (parent?.type === "VariableDeclarator" && parent.id === node) return false
  if (parent && "params" in parent && parent.params.some((parameter) => parameter === node)) return false
  return node.type.endsWith("Expression") || node.type.endsWith("Literal") || node.type === "Identifier"
}

function isStatement(node: Node) {
  return node.type.endsWith("Statement") || node.type.endsWith("Declaration")
}

function isFunction(node: Node) {
  return (
    node.type === "FunctionDeclaration" || node.type === "FunctionExpression" || node.type === "ArrowFunctionExpression"
  )
}
