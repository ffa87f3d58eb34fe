import ts from "typescript"
import { descendants, insertion, parse, replacement, splice, type Splice } from "./syntax"

/** The module specifiers of a file's imports and re-exports. */
export function specifiers(source: ts.SourceFile) {
  return descendants(source)
    .filter(ts.isStringLiteral)
    .filter(
      ({ parent }) =>
        ts.isImportDeclaration(parent) ||
        ts.isExportDeclaration(parent) ||
        (ts.isCallExpression(parent) && parent.expression.kind === ts.SyntaxKind.ImportKeyword),
    )
}

export function mapSpecifiers(path: string, text: string, map: (specifier: string) => string) {
  const splices = specifiers(parse(path, text)).map((each) => replacement(each, JSON.stringify(map(each.text))))
  return splice(text, splices)
}

/** The names that import statements bind. */
export function importedNames(statements: string) {
  return imports(parse("imports.ts", statements)).flatMap((each) => bindings(each).map((name) => name.text))
}

/** The imported names that a file does not use. */
export function unusedImports(path: string, text: string) {
  const source = parse(path, text)
  const code = source.statements.filter((each) => !ts.isImportDeclaration(each)).flatMap(descendants)
  const used = new Set(code.filter(ts.isIdentifier).map((each) => each.text))
  return imports(source)
    .flatMap((each) => bindings(each).map((name) => name.text))
    .filter((name) => !used.has(name))
}

/** The name under which a module exports itself, by `export * as Name from "./itself.js"`. */
export function namespaceOf(source: ts.SourceFile) {
  const [first] = source.statements
  const clause = first && ts.isExportDeclaration(first) ? first.exportClause : undefined
  return clause && ts.isNamespaceExport(clause) ? clause.name.text : undefined
}

/** Adds an import of one name: to a like import of the same module, or else behind the last. */
export function addImport(path: string, text: string, statement: string) {
  const source = parse(path, text)
  const [added] = imports(parse(path, statement))
  const sibling = imports(source).find(
    (each) =>
      each.moduleSpecifier.getText() === added.moduleSpecifier.getText() &&
      each.importClause?.isTypeOnly === added.importClause?.isTypeOnly &&
      named(each).length > 0,
  )
  const [name] = named(added)
  if (sibling && name) return splice(text, [insertion(named(sibling).at(-1)!.end, `, ${name.getText()}`)])
  const last = imports(source).at(-1)
  if (last) return splice(text, [insertion(last.end, `\n${statement}`)])
  if (namespaceOf(source)) return splice(text, [insertion(source.statements[0].end, `\n\n${statement}`)])
  return `${statement}\n\n${text}`
}

/** Takes these names out of the named imports, and a statement that has no other. */
export function dropImports(path: string, text: string, names: readonly string[]) {
  const splices = imports(parse(path, text)).flatMap((each): Splice[] => {
    const kept = named(each).filter((element) => !names.includes(element.name.text))
    if (kept.length === named(each).length) return []
    if (kept.length > 0 || each.importClause?.name)
      return [replacement(named(each)[0].parent, `{ ${kept.map((element) => element.getText()).join(", ")} }`)]
    return [{ start: each.getStart(), end: each.end + Number(text[each.end] === "\n"), text: "" }]
  })
  return splice(text, splices)
}

const imports = (source: ts.SourceFile) => source.statements.filter(ts.isImportDeclaration)

function named(statement: ts.ImportDeclaration): readonly ts.ImportSpecifier[] {
  const names = statement.importClause?.namedBindings
  return names && ts.isNamedImports(names) ? names.elements : []
}

function bindings(statement: ts.ImportDeclaration) {
  return [statement.importClause?.name ?? [], named(statement).map((each) => each.name)].flat()
}
