export * as AskWords from "./ask-words.js"

import { SubagentText } from "#core/text"
import type { Permission } from "#host/permission"
import { presentAsk } from "#view/own-ask"

const VERBS = new Map([
  ["subagent_read", "read"],
  ["subagent_cancel", "stop"],
  ["subagent_remove", "delete"],
  ["subagent_changes", "undo or apply the changes of"],
])

const or = new Intl.ListFormat("en", { type: "disjunction" })

function reach(verb: string, agents: readonly string[]): string {
  const kind = agents.includes("*") ? "" : `${SubagentText.inert(or.format(agents))} `
  return `"Allow always" lets agents ${verb} any ${kind}subagent without asking, in every session of this project.`
}

/**
 * The web client and the desktop app show only the resources of an ask. So our asks get more resources, which are
 * sentences that say what is being asked.
 */
export function add(request: Permission.Request): Permission.Request {
  const verb = VERBS.get(request.action)
  const words = verb && presentAsk(request)
  if (!verb || !words) return request
  const always = request.save?.length ? [reach(verb, request.save)] : []
  // The supervisor adds its warning there for a server that lacks these words.
  const agents = request.resources.filter((each) => each !== request.message)
  return { ...request, resources: [...agents, `${words.title}.`, ...words.lines, ...always] }
}
