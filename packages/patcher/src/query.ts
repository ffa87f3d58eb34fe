import type { Node } from "estree"
import type { Bundle, Match } from "./bundle"
import { keyOf, span, walk } from "./chunk"

const KINDS = {
  array: ["ArrayExpression"],
  assignment: ["AssignmentExpression"],
  binary: ["BinaryExpression", "LogicalExpression"],
  block: ["BlockStatement"],
  call: ["CallExpression"],
  case: ["SwitchCase"],
  class: ["ClassDeclaration", "ClassExpression"],
  conditional: ["ConditionalExpression"],
  declaration: ["VariableDeclaration"],
  function: ["FunctionDeclaration", "FunctionExpression", "ArrowFunctionExpression"],
  if: ["IfStatement"],
  member: ["MemberExpression"],
  new: ["NewExpression"],
  object: ["ObjectExpression"],
  property: ["Property"],
  return: ["ReturnStatement"],
  template: ["TemplateLiteral"],
  variable: ["VariableDeclarator"],
  yield: ["YieldExpression"],
} satisfies Record<string, Node["type"][]>

export type Kind = keyof typeof KINDS

export interface Context {
  readonly bundle: Bundle
  /** The match of the seam's `at`, while its host values are looked for. */
  readonly site?: Match
}

/** Says where something is in the release, without a minified name. Each step maps a set of nodes to another. */
export class Query {
  constructor(
    private readonly label: string,
    private readonly step: (input: readonly Match[], context: Context) => Match[],
    private readonly previous?: Query,
  ) {}

  /** The nearest enclosing node of a kind. */
  up(kind: Kind) {
    return this.map(`up("${kind}")`, ({ chunk, node }) => chunk.ancestors(node).find((each) => isKind(each, kind)))
  }

  /** The directly enclosing node. */
  parent() {
    return this.map("parent()", ({ chunk, node }) => chunk.parent(node))
  }

  /** Everything inside that is of a kind, or that another query matches. */
  find(what: Kind | Query) {
    if (typeof what !== "string")
      return this.next(`find(${what})`, (input, context) =>
        what.inside(input, context).filter((inner) => input.some((outer) => encloses(outer, inner))),
      )
    return this.map(`find("${what}")`, ({ node }) => descendants(node).filter((each) => isKind(each, what)))
  }

  /** Keeps what has a match of another query inside. */
  containing(query: Query) {
    return this.filterBy("containing", query, true)
  }

  /** Keeps what has no match of another query inside. */
  without(query: Query) {
    return this.filterBy("without", query, false)
  }

  /** Keeps the object literals that have all of these keys. */
  having(...keys: string[]) {
    return this.where(`having(${quote(keys)})`, (node) => keys.every((key) => valueAt(node, key)))
  }

  /** The value of an object literal's property. */
  get(key: string) {
    return this.map(`get("${key}")`, ({ node }) => valueAt(node, key))
  }

  /** An argument of a call. A negative index counts from the end. */
  argument(index: number) {
    return this.map(`argument(${index})`, ({ node }) => ("arguments" in node ? node.arguments.at(index) : undefined))
  }

  /** An element of an array literal. A negative index counts from the end. */
  element(index: number) {
    return this.map(`element(${index})`, ({ node }) => ("elements" in node && node.elements.at(index)) || undefined)
  }

  /** What a call calls. */
  callee() {
    return this.map("callee()", ({ node }) => ("callee" in node ? node.callee : undefined))
  }

  /** A function's parameter, without its default value. */
  parameter(index: number) {
    return this.map(`parameter(${index})`, ({ node }) => {
      const parameter = "params" in node ? node.params.at(index) : undefined
      return parameter?.type === "AssignmentPattern" ? parameter.left : parameter
    })
  }

  /** Any other child, by its ESTree field name: `child("object")` of `a.b` is `a`. */
  child(field: string) {
    return this.map(`child("${field}")`, ({ chunk, node }) =>
      [Reflect.get(node, field)].flat().filter((each) => each?.type && chunk.parent(each) === node),
    )
  }

  /** From a name to the class, function or first value that it stands for, in whichever chunk. */
  definition() {
    return this.next("definition()", (input, { bundle }) => input.flatMap((match) => bundle.definition(match) ?? []))
  }

  /** From a name, or from the class, function or value that it stands for, to every place that reads it. */
  uses() {
    return this.next("uses()", (input, { bundle }) =>
      input.flatMap((match) => {
        const binding = bundle.binding(match)
        return binding ? bundle.uses(bundle.origin(binding)) : []
      }),
    )
  }

  /** Keeps what passes a test, for what the other steps cannot say. The label shows in errors. */
  where(label: string, test: (node: Node) => boolean) {
    return this.next(label, (input) => input.filter((match) => test(match.node)))
  }

  run(context: Context): Match[] {
    const output = this.step(this.previous?.run(context) ?? [], context)
    return [...new Map(output.map((match) => [match.node, match])).values()]
  }

  /** Each step with the number of matches that it leaves. */
  explain(context: Context): string[] {
    return [...(this.previous?.explain(context) ?? []), `${this.label}: ${this.run(context).length}`]
  }

  toString(): string {
    return this.previous ? `${this.previous}.${this.label}` : this.label
  }

  /** The matches, at least those in the chunks of `scope`. */
  protected inside(_scope: readonly Match[], context: Context) {
    return this.run(context)
  }

  private next(label: string, step: Query["step"]) {
    return new Query(label, step, this)
  }

  private map(label: string, select: (match: Match) => Node | Node[] | undefined) {
    return this.next(label, (input) =>
      input.flatMap((match) => [select(match) ?? []].flat().map((node) => ({ chunk: match.chunk, node }))),
    )
  }

  private filterBy(label: string, query: Query, wanted: boolean) {
    return this.next(`${label}(${query})`, (input, context) => {
      const matches = query.inside(input, context)
      return input.filter((outer) => matches.some((inner) => encloses(outer, inner)) === wanted)
    })
  }
}

/** The start of a query. Only the chunks whose text holds the needle are parsed, which is most of a build's time. */
class Anchor extends Query {
  constructor(
    label: string,
    needle: (bundle: Bundle) => string | RegExp,
    private readonly test: (node: Node, bundle: Bundle) => boolean,
  ) {
    const found = new WeakMap<Bundle, Match[]>()
    super(label, (_, { bundle }) => {
      const matches =
        found.get(bundle) ??
        [...bundle.chunks.values()]
          .filter((chunk) => holds(chunk.source, needle(bundle)))
          .flatMap((chunk) =>
            chunk
              .nodes()
              .filter((node) => test(node, bundle))
              .map((node) => ({ chunk, node })),
          )
      found.set(bundle, matches)
      return matches
    })
  }

  protected override inside(scope: readonly Match[], { bundle }: Context) {
    return scope.flatMap(({ chunk, node }) =>
      descendants(node)
        .filter((each) => this.test(each, bundle))
        .map((each) => ({ chunk, node: each })),
    )
  }
}

/** A string literal with exactly this value. */
export function literal(value: string): Query {
  return new Anchor(
    `literal(${quote([value])})`,
    () => (plainPart(value) === value ? `"${value}"` : plainPart(value)),
    (node) => node.type === "Literal" && node.value === value,
  )
}

/** A string or template literal that has this in it. */
export function text(part: string): Query {
  return new Anchor(
    `text(${quote([part])})`,
    () => plainPart(part),
    (node) =>
      (node.type === "Literal" && typeof node.value === "string" && node.value.includes(part)) ||
      (node.type === "TemplateLiteral" && node.quasis.some((quasi) => quasi.value.cooked?.includes(part))),
  )
}

/** A property with this key, in an object literal or pattern. */
export function property(key: string): Query {
  return new Anchor(
    `property("${key}")`,
    // What follows a key is its value, its parameters, its default or the next key.
    () => new RegExp(`${key.replace(/\W/g, "\\$&")}["']?\\]?\\s*[:(=,}]`),
    (node) => node.type === "Property" && keyOf(node) === key,
  )
}

/** An access `x.name`. */
export function member(name: string): Query {
  return new Anchor(
    `member("${name}")`,
    () => (/^[\w$]+$/.test(name) ? `.${name}` : `["${name}"]`),
    (node) => node.type === "MemberExpression" && keyOf(node) === name,
  )
}

/** The string literal that holds the release's own version. */
export const version: Query = new Anchor(
  "version",
  (bundle) => `"${bundle.version}"`,
  (node, bundle) => node.type === "Literal" && node.value === bundle.version,
)

/** What the seam's `at` matched. Host values that are local variables are found from here. */
export const site = new Query("site", (_, context) => (context.site ? [context.site] : []))

function holds(source: string, needle: string | RegExp) {
  return typeof needle === "string" ? source.includes(needle) : needle.test(source)
}

function isKind(node: Node, kind: Kind) {
  return KINDS[kind].some((type) => type === node.type)
}

function encloses(outer: Match, inner: Match) {
  if (outer.chunk !== inner.chunk || outer.node === inner.node) return false
  return span(outer.node).start <= span(inner.node).start && span(inner.node).end <= span(outer.node).end
}

function descendants(node: Node) {
  const all: Node[] = []
  walk(node, (each) => all.push(each))
  return all
}

function valueAt(node: Node, key: string) {
  if (node.type !== "ObjectExpression" && node.type !== "ObjectPattern") return
  const found = node.properties.find((each) => keyOf(each) === key)
  return found?.type === "Property" ? found.value : undefined
}

// The longest stretch that a minifier writes without escapes.
function plainPart(value: string) {
  return value.split(/[^ -~]|["'`\\]/).reduce((longest, part) => (part.length > longest.length ? part : longest))
}

function quote(values: string[]) {
  return values.map((value) => JSON.stringify(value)).join(", ")
}
