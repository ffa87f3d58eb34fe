// One opencode process with the real supervisor in it.
import { Effect, Semaphore } from "effect"
import { Hooks } from "#api/hooks"
import { SubagentStop } from "#core/control/stop"
import { SubagentTrees } from "#core/control/trees"
import { SubagentWork } from "#core/control/work"
import { RunRegistry } from "#core/run/registry"
import { Supervisor } from "#core/supervisor"
import { jobsOf } from "./jobs.js"
import { runnerOf } from "./runner.js"
import { sessionsOf } from "./sessions.js"
import { storageOf } from "./store.js"

const inside = {
  registry: RunRegistry.Service,
  stop: SubagentStop.make,
  work: SubagentWork.make,
  trees: SubagentTrees.make,
}

/** `given` has the `store`, the means to `read` and `write` it, the `model` and the `config`. */
export function makeServer(given) {
  const hooks = Hooks.make()
  const turnHooks = Hooks.make()
  const locks = new Map()
  const emit = (type, data, created = given.now()) => hooks.trigger("event", { type: `session.${type}`, data, created })
  const server = {
    ...given,
    hooks,
    runs: new Map(),
    tools: new Map(),
    emit,
    trigger: (name, event) => Effect.as(turnHooks.trigger(name, event), event),
    /** Stores a change, and then has the listeners hear of it. A session has one such event at a time. */
    publish(type, data, change = () => {}) {
      if (!locks.has(data.sessionID)) locks.set(data.sessionID, Semaphore.makeUnsafe(1))
      const commit = Effect.flatMap(given.write(change), () => emit(type, data))
      return locks.get(data.sessionID).withPermit(Effect.uninterruptible(commit))
    },
  }
  server.session = sessionsOf(server)
  server.drain = runnerOf(server)
  server.jobs = jobsOf(server)
  server.tools.set("subagent", { execute: server.jobs.execute })

  const entries = [{ type: "document", info: { experimental: given.config } }]
  const editor = {
    add: (tool) => server.tools.set(tool.name, tool),
    update: (name, change) => change(server.tools.get(name)),
  }
  const location = {
    // The files of a remote workspace are not watched, and this world has none.
    location: { directory: "/nowhere", workspaceID: "remote" },
    config: { entries: () => Effect.succeed(entries) },
    session: { hook: turnHooks.hook },
    tool: { transform: (edit) => Effect.sync(() => edit(editor)), hook: () => Effect.void },
    agent: { list: () => Effect.succeed({ data: [{ id: "general", name: "General" }] }), transform: () => Effect.void },
    model: { list: () => Effect.succeed({ data: [] }) },
    permission: { assert: () => Effect.void, hook: () => Effect.void },
    shell: { list: () => Effect.succeed([]) },
    // This runs among the supervisor's services, which is the only way in to them.
    rpc: { register: () => Effect.map(Effect.all(inside), (found) => Object.assign(server, found)) },
  }

  // This leaves out the ask of a cancel, and its search among the machine's processes.
  server.cancel = Effect.fnUntraced(function* (actor, sessionID) {
    if (!SubagentWork.isEmpty(yield* server.work.survey(sessionID))) yield* server.stop.subtree(actor, sessionID)
  })

  server.start = Effect.gen(function* () {
    const parts = yield* Supervisor.start({
      session: server.session,
      job: server.jobs.powers,
      storage: storageOf(server),
      hook: hooks.hook,
      tap: hooks.tap,
      emit: () => Effect.void,
      lacks: () => false,
      keepsJobs: () => true,
      caughtUp: Effect.void,
      reported: () => Effect.succeed(false),
    })
    for (const { effect } of parts) yield* effect(location)
    server.tools.set("subagent_cancel", {
      execute: ({ sessionID }, call) => Effect.as(server.cancel({ by: "agent", call }, sessionID), { content: "Done" }),
    })
    yield* server.jobs.resumeAll
  })
  return server
}
