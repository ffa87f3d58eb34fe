import ts from "typescript"

export function parse(path: string, text: string) {
  return ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true)
}

export function descendants(node: ts.Node) {
  const all: ts.Node[] = []
  const visit = (each: ts.Node) => {
    all.push(each)
    each.forEachChild(visit)
  }
  node.forEachChild(visit)
  return all
}

export interface Splice {
  readonly start: number
  readonly end: number
  readonly text: string
}

export const insertion = (at: number, text: string): Splice => ({ start: at, end: at, text })

export const replacement = (node: ts.Node, text: string): Splice => ({ start: node.getStart(), end: node.end, text })

/** The splices must not overlap. Those at one place keep their order. */
export function splice(text: string, splices: readonly Splice[]) {
  return splices
    .toSorted((a, b) => a.start - b.start)
    .reduceRight((result, each) => result.slice(0, each.start) + each.text + result.slice(each.end), text)
}
