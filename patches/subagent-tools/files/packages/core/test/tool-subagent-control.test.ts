import { expect } from "bun:test"
import { Bus } from "@opencode/core/bus"
import { Location } from "@opencode/core/location"
import { Plugin } from "@opencode/core/plugin"
import { PluginHost } from "@opencode/core/plugin/host"
import { Session } from "@opencode/core/session"
import { SubagentControlTools } from "@opencode/core/tool/plugin/subagent-control"
import { Agent } from "@opencode/schema/agent"
import { SessionEvent } from "@opencode/schema/session-event"
import { SessionMessage } from "@opencode/schema/session-message"
import { Tool } from "@opencode/schema/tool"
import { Effect } from "effect"
import { testEffect } from "./lib/effect"
import { PluginTestLayer } from "./plugin/fixture"

const it = testEffect(PluginTestLayer)

const setup = Effect.fnUntraced(function* (enabled: boolean) {
  const sessions = yield* Session.Service
  const location = { directory: (yield* Location.Service).directory }
  const host = yield* PluginHost.make(yield* Plugin.Service, "test")
  const asked: string[] = []
  const assert: typeof host.permission.assert = (input) => Effect.sync(() => void asked.push(input.action))
  yield* SubagentControlTools.install({ ...host, permission: { ...host.permission, assert } }, () => enabled)
  const tools = yield* host.tool.list()
  const root = yield* sessions.create({ location })
  const child = yield* sessions.create({ parentID: root.id })
  const call = (name: string, caller: Session.Info, target: Session.Info) =>
    tools
      .find((tool) => tool.id === name)!
      .execute(
        { sessionID: target.id, prompt: "Go on." },
        {
          sessionID: caller.id,
          agent: Agent.ID.make("build"),
          messageID: SessionMessage.ID.create(),
          id: Tool.CallID.make("call"),
          progress: () => Effect.void,
        },
      )
  return { sessions, root, child, asked, call, names: tools.map((tool) => tool.id) }
})

it.live("without the flag there are no tools", () =>
  Effect.gen(function* () {
    expect((yield* setup(false)).names).not.toContain("session_status")
  }),
)

it.live("a parent reads, cancels and removes its child, each under its own permission", () =>
  Effect.gen(function* () {
    const { sessions, root, child, asked, call } = yield* setup(true)
    const bus = yield* Bus.Service
    yield* bus.publish(SessionEvent.Synthetic, { sessionID: child.id, text: "a finding" })
    yield* sessions.synthetic({ sessionID: child.id, text: "queued", resume: false })

    expect((yield* call("session_messages", root, child)).content).toContain("a finding")
    yield* call("subagent_cancel", root, child)
    expect(yield* sessions.inbox(child.id)).toEqual([])
    yield* call("subagent_remove", root, child)

    expect(yield* sessions.get(child.id).pipe(Effect.flip)).toMatchObject({ _tag: "Session.NotFoundError" })
    expect(asked).toEqual(["subagent_read", "subagent_cancel", "subagent_remove"])
  }),
)

it.live("no tool reaches the caller, its parent or its sibling", () =>
  Effect.gen(function* () {
    const { sessions, root, child, asked, call, names } = yield* setup(true)
    const sibling = yield* sessions.create({ parentID: root.id })
    const tools = names.filter((name) => /^(session|subagent)_/.test(name))
    expect(tools).toHaveLength(6)

    for (const name of tools)
      for (const target of [child, root, sibling])
        expect((yield* call(name, child, target).pipe(Effect.flip)).message).toContain("not one of your subagents")
    expect(asked).toEqual([])
  }),
)
