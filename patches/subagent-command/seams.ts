import { addProperty, call, literal, member, property, site, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const bridge = "#bridge/subagent-command"
const session = literal("Manage sessions").up("call")
const resolve = traced("cli.server-connection.resolve")
const client = traced("cli.session.list").find(property("baseUrl")).up("call")

/** What `run` gives the function that prompts the session and prints its run. */
const promptInput = property("renderToolError").up("object").having("client", "format", "attached")

export const subagentCommand: Patch = {
  name: "subagent-command",
  seams: [
    {
      why: "`subagent` is in the help and the completions",
      at: session.up("array"),
      edit: wrap(call(bridge, "commands", { make: session.callee() })),
    },
    {
      why: "Its verbs are loaded when they are used",
      at: property("uninstall").up("object").having("acp", "run", "session"),
      edit: wrap(
        call(bridge, "handlers", {
          resolve,
          options: resolve.find(property("checkVersion")).up("call").callee(),
          service: client.find(member("headers")).child("object"),
          client: client.callee(),
        }),
      ),
    },
    {
      why: "`run` has `--wait` and `--no-wait`",
      at: literal("Run OpenCode with a message").up("object").get("params"),
      edit: addProperty("wait", call(bridge, "waitFlag")),
    },
    {
      why: "`run` passes that flag on",
      at: member("dangerouslySkipPermissions").up("object").having("server", "message", "thinking"),
      edit: addProperty("wait", call(bridge, "waitValue", { input: site.get("thinking").child("object") })),
    },
    {
      why: "`run` waits for its subagents, and lists those that did not succeed",
      at: promptInput.parent().callee(),
      edit: wrap(call("#bridge/run-wait", "prompt", { input: promptInput.get("format").child("object") })),
    },
    {
      why: "`run` ends with the tree or with the root's turn, and not with the root's first run",
      at: promptInput.parent().callee().definition().find(member("wait")).up("call"),
      edit: wrap(call("#bridge/run-wait", "idle", { input: site.argument(0).get("sessionID").child("object") })),
    },
  ],
}
