import { expect, test } from "vitest"
import { pullRequests } from "#build/patches/pull-requests"
import { write } from "./fixture"

/** The most lines that a pull request of the stack may add, without its tests. Split one that outgrows it. */
const CEILING = 1200

/** Modules of the core that no pull request has. docs/contributing/upstream.md says why. */
const binaryOnly = [
  /subagent\/provider\/(affinity|replay|request|tool-streaming)\./,
  /subagent\/policy\/(limits|meters|remedy|rescue)\./,
  /subagent\/delivery\/editor\./,
  /plugin\/subagent-session\./,
]

// Upstream's modules read the flag as they load.
const flagged = (flags, code) => `process.env.OPENCODE_FLAGS = "${flags}"\n${code}`

const inspection = `
const { Effect, Layer } = await import("effect")
const { LayerNode } = await import("@opencode/util/effect/layer-node")
const load = (path) => import("./core/src/" + path + ".ts")
const names = new Set()
const visit = (node) => {
  names.add(node.name)
  node[Object.getOwnPropertySymbols(node)[0]].dependencies.forEach(visit)
}
for (const path of ["job", "plugin/supervisor", "session/execution/restart", "session/model-request", "session/runner/llm", "session/subagent-job"])
  visit((await load(path)).node)

const registry = await load("subagent/run/registry")
const replacements = [registry.node.replace(Layer.succeed(registry.Service, {}))]
const service = async (path) => {
  const { Service, node } = await load(path)
  return Effect.runPromise(Effect.provide(Service, LayerNode.compile(node, { replacements })))
}
const agent = await Effect.runPromise((await service("agent")).resolve())
console.log(JSON.stringify({
  nodes: [...names].filter((name) => /Subagent(?!Job$)|subagent-|RunRegistry/.test(name)),
  // The stand-in's own services are empty.
  wrapped: [...Object.keys(await service("job")), ...Object.keys(await service("session/model-request"))],
  rules: agent.permissions.map((rule) => rule.action).filter((action) => action.startsWith("subagent_")),
}))`

// The stand-in's services are empty, so this gives the adapter of 2.3.0 just those that it calls.
const launch = `
import { Context, Effect, Layer } from "effect"
import { Job } from "@opencode/core/job"
import { SessionExecution } from "@opencode/core/session/execution"
import { SubagentReport } from "@opencode/core/session/execution/subagent-report"
import { SubagentJob } from "@opencode/core/session/subagent-job"
import { SubagentExecutions } from "@opencode/core/subagent/adapter/executions"
import { SubagentTasks } from "@opencode/core/subagent/adapter/tasks"
import { RunRegistry } from "@opencode/core/subagent/run/registry"

const jobs = {}
const started = []
const stops = { "by its parent": { tell: false }, "by the user": { tell: true } }
const services = Context.make(Job.Service, jobs).pipe(
  Context.add(SessionExecution.Service, { isActive: (id) => Effect.succeed(id === "running") }),
  Context.add(SubagentJob.Service, { start: (job) => Effect.sync(() => started.push(job.childSessionID)) }),
  Context.add(SubagentExecutions.Service, { follow: () => Effect.void }),
  Context.add(RunRegistry.Service, { get: (id) => ({ stop: stops[id] }) }),
)
const report = SubagentReport.make({ jobs, deleteBackgroundRow() {} })
const reported = (type) => [...Object.keys(stops), "by opencode"].filter((id) => report(id, { type }, {}))
const unwired = reported("interrupted")
const layer = Layer.provide(SubagentTasks.layer, Layer.succeedContext(services))
const tasks = await Effect.runPromise(Effect.provide(SubagentTasks.Service, layer))
for (const childID of ["running", "over"]) await Effect.runPromise(tasks.start({ childID }))
console.log(JSON.stringify({ started, unwired, interrupted: reported("interrupted"), succeeded: reported("succeeded") }))`

/** The tests of the stack behind the flag. They share the export that series.test.ts makes for each upstream. */
export function stackTests({ upstream, project, folder, exported, ours, bun }) {
  const output = async (name, code) => {
    write(folder, `packages/${name}.js`, code)
    const { stdout, stderr } = await bun("--no-install", `packages/${name}.js`)
    expect(stderr, name).toBe("")
    return JSON.parse(stdout)
  }

  test("each pull request of the stack has its size printed, and is below the ceiling", () => {
    const stack = pullRequests.filter(({ standsAlone, only }) => !standsAlone && (only?.on ?? upstream) === upstream)
    for (const { name } of stack) {
      const [, added] = exported.stdout.match(new RegExp(` ${name}: \\+(\\d+)`))
      expect(Number(added), name).toBeGreaterThan(0)
      expect(Number(added), name).toBeLessThanOrEqual(CEILING)
    }
  })

  test("the stack has every module of the core but those that stay in the binary, and no other file of ours", () => {
    const modules = project
      .files("runtime/core/src")
      .filter((path) => !project.leftOut(path) && !binaryOnly.some((pattern) => pattern.test(path)))
    expect(ours.filter((path) => !path.includes("/test/")).toSorted()).toEqual(
      [...modules.map((path) => project.copy(path)), "packages/schema/src/subagent.ts"].toSorted(),
    )
  })

  test("with the flag off no node needs one of ours, no service is wrapped, and agents have upstream's rules", async () => {
    expect(await output("off", flagged("all", inspection))).toEqual({ nodes: [], wrapped: [], rules: [] })
    expect(await output("on", flagged("subagent_supervision", inspection))).toEqual({
      nodes: expect.arrayContaining(["@opencode/SubagentAnnouncer", "@opencode/SubagentControl", "subagent-alerts"]),
      wrapped: expect.arrayContaining(["completeBackground", "primary"]),
      rules: ["subagent_cancel", "subagent_remove"],
    })
  })

  test("with the flag on no import cycle breaks a module, whichever side of it is loaded first", async () => {
    const entries = [
      "job",
      "session/model-request",
      "session/subagent-job",
      "plugin/supervisor",
      "subagent/adapter/jobs",
      "subagent/adapter/tasks",
      "subagent/provider/keep-alive",
      "subagent/run/registry",
    ]
    for (const entry of entries) {
      const code = flagged("subagent_supervision", `await import("./core/src/${entry}.ts")\nconsole.log(true)`)
      expect(await output("entry", code), entry).toBe(true)
    }
  })

  if (upstream === "2.2.5")
    return test("nothing is left out", () => expect(exported.stderr).not.toMatch(/subagent-notices|outbox delivers/))

  test("it says that it leaves out what upstream's outbox has made needless", () => {
    expect(exported.stderr).toMatch(/Left out: .*outbox delivers[^]*subagent-notices, the whole[^]*delivery\/results/)
    expect(ours).not.toContain("packages/core/src/subagent/delivery/results.ts")
  })

  test("the adapter starts a job only for a run that goes on, and silences only a stop that is no news", async () => {
    const all = ["by its parent", "by the user", "by opencode"]
    expect(await output("launch", launch)).toEqual({
      started: ["running"],
      unwired: all,
      interrupted: all.slice(1),
      succeeded: all,
    })
  })
}
