export * as CommandLine from "./command-line.js"

// These go by a command's text alone. They may save work or a refusal, but never decide what is recorded.

/** A longer command is a script, in which a path is as likely to be text. */
const MAX_WORDS = 40

const QUOTED = /"[^"]*"|'[^']*'/g
const WRITES = /^\s*(cd |cp |mv |sed -i|(echo|printf|cat|sed) .*>)/
const READS =
  /^\s*(cd|ls|pwd|cat|head|tail|wc|echo|grep|rg|find|diff|sed -n|git (status|log|diff|show|grep|blame|ls-files))(\s|$)/
const DISCARDS = /\d?> ?(\/dev\/null|&\d)(?![\w./])/g
/** The options by which those write after all, or run another program. */
const ACTS = /\s["']?(-delete|-exec|-ok|-fprint|-fls|--output|--pre|--in-place)|\bsed\s[^|]*\s-\w*i/

/** Whether each of its simple commands passes a test. One that has another inside it does not. */
const every = (command: string, separator: RegExp, test: (part: string) => boolean): boolean =>
  !/\$\(|`/.test(command) && command.replace(QUOTED, "_").trim().split(separator).every(test)

/** Whether a command does nothing but write files, and so leaves no time for anybody else to. */
export const onlyWrites = (command: string): boolean =>
  every(command, /&&|[;\n]/, (part) => WRITES.test(part) && !/[|&(]/.test(part))

/** Whether a command plainly changes no file. */
export const onlyReads = (command: string): boolean =>
  !ACTS.test(command) &&
  every(command.replace(DISCARDS, ""), /&&|\|\||[;|\n]/, (part) => READS.test(part) && !/[>&(]/.test(part))

/** The words of a command, any of which may be a path. */
export const words = (command: string): string[] =>
  [...command.matchAll(/"([^"]+)"|'([^']+)'|([^\s"';&|<>()]+)/g)]
    .slice(0, MAX_WORDS)
    .map((word) => word[1] ?? word[2] ?? word[0])
