import { readFileSync } from "node:fs"
import { dirname, join } from "node:path"
import ts from "typescript"
import { addImport, dropImports, unusedImports } from "./imports"
import { parse } from "./syntax"

// TypeScript's diagnostics for a name that is not declared, is imported as a type but used as a value, or is there twice.
const UNDECLARED = [2304, 2503, 2552, 2693, 2833, 18004]
const TYPE_ONLY = [1361]
const TWICE = [1117, 2300, 2440, 2451]

const options = { noResolve: true, types: [], jsx: ts.JsxEmit.Preserve, target: ts.ScriptTarget.ESNext }
const library = parse("lib.d.ts", readFileSync(join(dirname(ts.getDefaultLibFilePath({})), "lib.es5.d.ts"), "utf8"))

/**
 * Gives an edited file the imports that the edit needs, and drops those that it left unused. A name that was imported as
 * a type is imported anew. It throws if the edit does not parse, declares something twice, or uses a name that is not there.
 */
export function settleNames(
  path: string,
  before: string,
  after: string,
  importOf: (name: string) => string | undefined,
) {
  const old = faults(path, before)
  const now = faults(path, after)
  const added = (kind: "wanted" | "twice") => now[kind].filter((name) => !old[kind].includes(name))
  if (now.syntax) throw new Error(`${old.syntax ? "the file" : "the result"} does not parse: ${now.syntax}`)
  if (added("twice").length > 0) throw new Error(`the file already has ${quote(added("twice"))}`)

  const wanted = added("wanted").map((name) => ({ name, statement: importOf(name) }))
  const unknown = wanted.filter((each) => !each.statement).map((each) => each.name)
  if (unknown.length > 0) throw new Error(`the edit uses ${quote(unknown)}, which is not in scope there`)

  const idle = unusedImports(path, before)
  const orphaned = unusedImports(path, after).filter((name) => !idle.includes(name))
  const trimmed = dropImports(path, after, [...added("wanted"), ...orphaned])
  return wanted.reduce((text, each) => addImport(path, text, each.statement!), trimmed)
}

// The file is checked alone, so most diagnostics mean nothing. Only what an edit adds to them counts.
function faults(path: string, text: string) {
  const source = parse(path, text)
  const program = ts.createProgram([path], options, {
    ...ts.createCompilerHost(options),
    getDefaultLibFileName: () => library.fileName,
    getSourceFile: (name) => (name === path ? source : library),
  })
  const diagnostics = program.getSemanticDiagnostics(source)
  const names = (codes: number[]) => [
    ...new Set(
      diagnostics
        .filter((each) => codes.includes(each.code))
        .map(({ start = 0, length = 0 }) => text.slice(start, start + length)),
    ),
  ]
  const [syntax] = program.getSyntacticDiagnostics(source)
  return {
    syntax: syntax && ts.flattenDiagnosticMessageText(syntax.messageText, " "),
    wanted: names([...UNDECLARED, ...TYPE_ONLY]),
    twice: names(TWICE),
  }
}

const quote = (names: string[]) => names.map((name) => `\`${name}\``).join(", ")
