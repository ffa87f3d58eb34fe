import { call, literal, member, property, wrap, type Patch } from "#patcher/seam"
import { traced } from "../anchors"

const resolve = traced("cli.server-connection.resolve")
const client = traced("cli.session.list").find(property("baseUrl")).up("call")

/** What `run` gives the function that prompts the session and prints its run. */
const promptInput = property("renderToolError").up("object").having("client", "format", "attached")

export const subagentCommand: Patch = {
  name: "subagent-command",
  seams: [
    {
      why: "The command line starts with our table of commands",
      at: literal("cli starting")
        .up("return")
        .find("object")
        .having("version")
        .without(property("args"))
        .parent()
        .callee(),
      edit: wrap(
        call("#bridge/subagent-command", "commandLine", {
          make: literal("Manage sessions").up("call").callee(),
          updater: literal("@opencode/cli/Updater").up("class"),
          resolve,
          options: resolve.find(property("checkVersion")).up("call").callee(),
          service: client.find(member("headers")).child("object"),
          client: client.callee(),
        }),
      ),
    },
    {
      why: "`run` waits for its subagents, and lists those that did not succeed",
      at: promptInput.parent().callee(),
      edit: wrap(call("#bridge/run-wait", "prompt", { input: promptInput.get("format").child("object") })),
    },
  ],
}
