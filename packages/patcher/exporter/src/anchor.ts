import ts from "typescript"
import { descendants } from "./syntax"

const KINDS = {
  array: ts.isArrayLiteralExpression,
  case: ts.isCaseClause,
  generator: (node: ts.Node) => ts.isFunctionExpression(node) && node.asteriskToken !== undefined,
  if: ts.isIfStatement,
  object: ts.isObjectLiteralExpression,
  typeLiteral: ts.isTypeLiteralNode,
  union: ts.isUnionTypeNode,
}

interface Step {
  readonly label: string
  readonly select: (node: ts.Node) => readonly ts.Node[]
}

/** Says where something is in a TypeScript file, by names and structure. Each step maps a set of nodes to another. */
export class Anchor {
  constructor(private readonly steps: readonly Step[]) {}

  /** Everything inside that is of a kind. */
  find(kind: keyof typeof KINDS) {
    return this.next(`find("${kind}")`, (node) => descendants(node).filter(KINDS[kind]))
  }

  /** The statement inside, at any depth, that declares this variable or function. */
  declaration(name: string) {
    return this.next(`declaration("${name}")`, (node) => descendants(node).filter((each) => declares(each, name)))
  }

  /** A function's parameter by its name, without its type. */
  parameter(name: string) {
    return this.next(`parameter("${name}")`, (node) =>
      ts.isFunctionLike(node) ? node.parameters.map((each) => each.name).filter((each) => each.getText() === name) : [],
    )
  }

  /** Keeps the object literals that have all of these keys. */
  having(...keys: string[]) {
    return this.keep(`having("${keys.join('", "')}")`, (node) => keys.every((key) => valueAt(node, key)))
  }

  /** Keeps what has this name inside, or a string with this in it. */
  containing(word: string) {
    return this.keep(`containing("${word}")`, (node) => descendants(node).some((each) => mentions(each, word)))
  }

  /** The value of an object literal's property. */
  get(key: string) {
    return this.next(`get("${key}")`, (node) => [valueAt(node, key) ?? []].flat())
  }

  /** The one match. Otherwise it throws, with the number of matches after each step. */
  locate(source: ts.SourceFile) {
    const counts: string[] = []
    const matches = this.steps.reduce<readonly ts.Node[]>(
      (nodes, step) => {
        const selected = [...new Set(nodes.flatMap(step.select))]
        counts.push(`${step.label}: ${selected.length}`)
        return selected
      },
      [source],
    )
    if (matches.length === 1) return matches[0]
    throw new Error(`${matches.length} matches, expected 1. After each step: ${counts.join(", ")}`)
  }

  private next(label: string, select: Step["select"]) {
    return new Anchor([...this.steps, { label, select }])
  }

  private keep(label: string, test: (node: ts.Node) => boolean) {
    return this.next(label, (node) => (test(node) ? [node] : []))
  }
}

/** The whole file. */
export const file = new Anchor([])

/** The top-level statement that declares this variable, function, class or type. */
export function declaration(name: string) {
  const select = (node: ts.Node) => node.getSourceFile().statements.filter((each) => declares(each, name))
  return new Anchor([{ label: `declaration("${name}")`, select }])
}

function declares(statement: ts.Node, name: string) {
  if (ts.isVariableStatement(statement))
    return statement.declarationList.declarations.some((each) => each.name.getText() === name)
  const named = ts.isFunctionDeclaration(statement) || ts.isClassDeclaration(statement)
  return (named || ts.isTypeAliasDeclaration(statement)) && statement.name?.text === name
}

function mentions(node: ts.Node, word: string) {
  if (ts.isIdentifier(node)) return node.text === word
  return (ts.isStringLiteral(node) || ts.isTemplateLiteralToken(node)) && node.text.includes(word)
}

function valueAt(node: ts.Node, key: string) {
  if (!ts.isObjectLiteralExpression(node)) return undefined
  const property = node.properties.find((each) => each.name?.getText() === key)
  return property && ts.isPropertyAssignment(property) ? property.initializer : property
}
