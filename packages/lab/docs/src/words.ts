import { table } from "./markdown"

const WORDS = {
  Alert: "A warning that a subagent looks stuck or wasteful",
  Ask: "A permission prompt or a question that waits for you",
  "Background service": "The one opencode server that your TUIs and commands share",
  Check: "A shell command that has to exit with 0 before a task counts as done",
  Draft: "What a step streamed but never finished, such as half a file",
  Foreground: "A subagent is in the foreground while its parent's call waits for it, and otherwise in the background",
  Fork: "A new subagent that starts from a copy of another's history and draft",
  Held: "A run is held when its turn is over and it stays open for its subagents",
  Notice: "A message that tells a parent of a subagent's result, alert or question",
  "Our binary": "Our own build of opencode, which has the supervisor built in",
  Parent: "The session that started a subagent",
  Rescue: "Having a subagent go on from its draft. The first two rescues of a task are automatic",
  "Root, or main session": "A session with no parent: the one that you talk to",
  Run: "A session's work from becoming busy to becoming idle",
  Step: "One model request, with its tool calls",
  Stock: "The official opencode",
  Store: "opencode's SQLite database of sessions",
  Subagent: "A session that has a parent. The code also says _child_ or _descendant_",
  Supervisor: "The code that watches subagents, whether it runs as the plugin or in our binary",
  Task: "All that a subagent does for one prompt, rescues included",
  Tree: "A root and all subagents below it",
}

export const wordTable = () => table(["Word", "Meaning"], Object.entries(WORDS))
