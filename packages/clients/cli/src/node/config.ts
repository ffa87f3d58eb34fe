// Reads one of opencode's config files, and finds our plugin in it.
import { isUtf8 } from "node:buffer"
import { existsSync, readFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { parse, parseTree, printParseErrorCode, type Node, type ParseError } from "jsonc-parser"
import { COMMAND } from "./install"
import { property } from "./jsonc"

export interface Config {
  readonly path: string
  readonly text: string
  /** There is none in a file that holds only comments, or nothing. */
  readonly root: Node | undefined
}

/** Throws the reason why opencode would skip this text. */
export function parseConfig(path: string, text: string): Config {
  // opencode fills in `{env:…}` and `{file:…}` before it parses, so they can stand where a number does.
  const plain = text.replace(/^\uFEFF/, " ").replace(/\{(env|file):[^}]+\}/g, (variable) => "1".repeat(variable.length))
  const errors: ParseError[] = []
  const root = parseTree(plain, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [first] = errors
  if (first) {
    const lines = text.slice(0, first.offset).split(/\r\n?|\n/)
    const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
    const kind = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&")
    throw new Error(`${path} has a syntax error at ${place} (${kind.toLowerCase()}), so opencode skips it. Correct it.`)
  }
  if (root && root.type !== "object") throw new Error(`${path} must hold an object, in { and }. Correct it.`)
  return { path, text, root }
}

/** A file that does not exist is empty. */
export function readConfig(path: string) {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.of()
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error(`${path} is not saved as UTF-8. Save it as that.`)
  return parseConfig(path, bytes.toString())
}

/** This package by name or by git URL, or one of its folders, which may be gone by now. */
const BY_NAME = /(^|[\\/])opencode-supervise(@[^\\/]*|(\.git)?(#.*)?|[\\/](dist|packages)[\\/]plugin)[\\/]?$/

/** Whether a plugin's `package`, as written in a config in `directory`, is a copy of ours. */
export function isOurs(target: string, directory: string) {
  if (BY_NAME.test(target)) return true
  const folder = resolve(directory, target.startsWith("file:///") ? fileURLToPath(target) : target)
  const manifest = join(folder.replace(/[\\/]packages[\\/]plugin$/, ""), "package.json")
  return existsSync(manifest) && parse(readFileSync(manifest, "utf8"))?.name === COMMAND
}

/** Our entries, each with the string that names the package. `plugin` is the list of opencode 1, which is still read. */
export const ourEntries = ({ root, path }: Config) =>
  ["plugin", "plugins"]
    .map((key) => property(root, key))
    .flatMap((list) => (list?.type === "array" ? (list.children ?? []) : []))
    .flatMap((entry) => {
      const target = entry.type === "array" ? entry.children?.[0] : (property(entry, "package") ?? entry)
      return target?.type === "string" && isOurs(target.value, dirname(path)) ? [{ entry, target }] : []
    })
