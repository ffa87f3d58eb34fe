import type { Plugin } from "@opencode/plugin/tui"
import { dotted } from "#view/text"

export const COMMANDS = {
  needs: { id: "session.subagents.needs", title: "Subagents that need you", word: "needs", bind: "<leader>h" },
  open: { id: "session.subagents", title: "Open a subagent", word: "pick", bind: "<leader>o" },
  draft: { id: "session.subagents.draft", title: "Read a subagent's draft", word: "draft", bind: "<leader>d" },
  send: { id: "session.subagents.send", title: "Message a subagent", word: "send", bind: "<leader>p" },
  retry: { id: "session.subagents.retry", title: "Retry a subagent", word: "retry", bind: "<leader>j" },
  fork: { id: "session.subagents.fork", title: "Fork a subagent", word: "fork", bind: "<leader>f" },
  stop: { id: "session.subagents.stop", title: "Stop a subagent", word: "stop", bind: "<leader>k" },
  changes: {
    id: "session.subagents.changes",
    title: "Review a subagent's changes",
    word: "changes",
    bind: "<leader>v",
  },
  stopTree: { id: "session.subagents.stop_all", title: "Stop all subagents", word: "stop all", bind: "<leader>z" },
} as const

type Name = keyof typeof COMMANDS

/** The key as the user has bound it, if at all. */
export const keyOf = (context: Plugin.Context, name: Name): string | undefined =>
  context.keymap.shortcuts(COMMANDS[name].id)[0]

/** Such as "ctrl+x f fork · ctrl+x k stop". */
export const hints = (context: Plugin.Context, ...names: Name[]) =>
  dotted(...names.map((name) => keyOf(context, name) && `${keyOf(context, name)} ${COMMANDS[name].word}`))
