export * as CommandLine from "./command-line.js"

/** A longer command is a script, in which a path is as likely to be text. */
const MAX_WORDS = 40
/** A longer word is text, and to resolve it as a path would take a look for each slash in it. */
const MAX_LENGTH = 1_024

/** What the shell takes as no syntax: an escaped character, a comment or a string. */
const INERT = /\\.|(?<=^|\s)#.*|"[^"\\]*(?:\\[^][^"\\]*)*"|'[^']*'/g
const WRITES = /^\s*(cd |cp |mv |sed -i|(echo|printf|cat|sed) .*>)/

/** Whether a command does nothing but write files, and so leaves no time for anybody else to. */
export const onlyWrites = (command: string): boolean =>
  !/\$\(|`/.test(command) &&
  command
    .replace(INERT, "_")
    .trim()
    .split(/&&|[;\n]/)
    .every((part) => WRITES.test(part) && !/[|&(]/.test(part))

/** The words of a command, any of which may be a path. */
export const words = (command: string): string[] =>
  [...command.matchAll(/"([^"]+)"|'([^']+)'|([^\s"';&|<>()]+)/g)]
    .slice(0, MAX_WORDS)
    .map((word) => word[1] ?? word[2] ?? word[0])
    .filter((word) => word.length <= MAX_LENGTH)
