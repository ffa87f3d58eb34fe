// This file alone is loaded when opencode starts. It says what `--help` and the completions need, and no more.
import { Argument, Flag } from "effect/cli"

const toggle = (name: string, description: string) =>
  Flag.Boolean(name).pipe(Flag.withDescription(description), Flag.withDefault(false))
const text = (name: string, description: string) =>
  Flag.String(name).pipe(Flag.withDescription(description), Flag.optional)
const argument = (name: string, description: string) =>
  Argument.String(name).pipe(Argument.withDescription(description))

/** Each verb has these too. */
export const connection = {
  standalone: toggle("standalone", "Run with a private server instead of the background service"),
  server: text("server", "Connect to a server URL instead of the background service"),
}

/** True for `--wait`, false for `--no-wait`, and undefined for neither. */
export const wait = Flag.Boolean("wait").pipe(
  Flag.withDescription(
    "Wait for every subagent and its shells, and exit with 3 if one failed. With --no-wait, wait for no subagent",
  ),
  Flag.atLeast(0),
  Flag.filter(
    (given) => new Set(given).size <= 1,
    () => "only one of --wait and --no-wait",
  ),
  Flag.map((given) => given.at(0)),
)

export const format = Flag.Literals("format", ["table", "json"]).pipe(
  Flag.withDescription("Output format"),
  Flag.withDefault("table" as const),
)
const id = argument("id", "Subagent ID, or a unique start or end of it")
const ids = argument("id", "Subagent IDs, or a unique start or end of each").pipe(Argument.variadic({ min: 1 }))
const tree = argument("id", "Only this session and those below it").pipe(Argument.optional)
const prompt = argument("prompt", "What it is to do").pipe(Argument.variadic({ min: 1 }))
const model = text("model", "Model to continue on, in the format provider/model").pipe(Flag.withAlias("m"))
const keep = Flag.String("keep").pipe(
  Flag.withDescription("Leave this file as it is, named as diff --stat lists it"),
  Flag.atLeast(0),
)

/**
 * The parser takes a message such as "- fix the tests" for a row of short flags, of which `h` prints the help. A space
 * before it makes it a value, and `words` takes that away again.
 */
export const markingText = (args: readonly string[]): string[] =>
  args[0] === "subagent" && ["send", "fork", "answer"].includes(args[1] ?? "")
    ? args.map((arg) => (/^-[^=\s]*\s/.test(arg) ? ` ${arg}` : arg))
    : [...args]

export const words = (args: readonly string[]): string => args.map((arg) => arg.replace(/^ -/, "-")).join(" ")

/** A new verb needs an entry here, and a function of the same name in main.ts. */
export const verbs = {
  list: {
    description: "List what needs you, and the current project's unfinished subagents",
    params: {
      id: tree,
      all: toggle("all", "Include trees that have finished").pipe(Flag.withAlias("a")),
      since: text("since", "List what has happened in this time, such as 12h or 2d"),
      format,
    },
  },
  watch: { description: "Follow subagents as they work", params: { id: tree, format } },
  open: {
    description: "Open the subagents' page in a browser, and print its link",
    params: {
      id: argument("id", "The session to select").pipe(Argument.optional),
      print: toggle("print", "Only print the link"),
    },
  },
  show: {
    description: "Print a subagent's transcript, with what it is still writing",
    params: {
      id,
      search: text("search", "Print only the passages that contain this text"),
      full: toggle("full", "Print whole tool outputs"),
      format,
    },
  },
  timeline: {
    description: "Show where a session's time and money went, call by call and run by run",
    params: { id, format },
  },
  recover: {
    description: "Print or save what a subagent left half-written",
    params: {
      id,
      out: text("out", "Write it to this new file").pipe(Flag.withAlias("o")),
      part: Flag.Int("part").pipe(
        Flag.withDescription("Which part, from 1 (default: the fullest try at the last file, or else the text)"),
        Flag.optional,
      ),
      format,
    },
  },
  send: {
    description: "Send a subagent a message",
    params: { id, prompt, interrupt: toggle("interrupt", "Stop its step first, keeping what it wrote"), model, format },
  },
  retry: { description: "Have a subagent that is in trouble go on now, from its draft", params: { id, model, format } },
  dismiss: {
    description: "Take ended subagents off the list of what needs you",
    params: {
      ids: argument("id", "Subagent IDs, or a root's for all of its subagents").pipe(Argument.variadic({ min: 1 })),
      format,
    },
  },
  answer: {
    description: "Answer a subagent's oldest open ask, or its question",
    params: {
      id,
      decision: Argument.Literals("decision", ["allow", "reject"]).pipe(Argument.withDescription("allow or reject")),
      message: argument("message", "The answer to a question, or the reason for a rejection").pipe(Argument.variadic()),
      format,
    },
  },
  fork: {
    description: "Copy a subagent, half-written work included, and prompt the copy",
    params: {
      id,
      prompt,
      model,
      before: text("before", "Copy only what came before this message ID"),
      replace: toggle("replace", "Stop the original once the copy has started"),
      format,
    },
  },
  diff: {
    description: "Print what a subagent and those below it changed, as a diff that git apply takes",
    params: { id, stat: toggle("stat", "Only list the files"), format },
  },
  undo: {
    description: "Stop a subagent and take back its changes to files, keeping everyone else's",
    params: {
      id,
      yes: toggle("yes", "Also undo what changed while its commands ran, without asking").pipe(Flag.withAlias("y")),
      keep,
      format,
    },
  },
  apply: {
    description: "Bring in a subagent's changes from its worktree, or take an undo back",
    params: { id, keep, format },
  },
  cancel: { description: "Stop subagents and all below them, keeping their work", params: { ids, format } },
  remove: {
    description: "Stop and delete subagents and all below them",
    params: { ids, yes: toggle("yes", "Do not ask for confirmation").pipe(Flag.withAlias("y")), format },
  },
}

export type Verb = keyof typeof verbs
