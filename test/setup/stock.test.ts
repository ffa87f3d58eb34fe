import { readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { ownLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { packageFiles, read } from "../plugins/package"
import { finished, hung } from "../sessions"
import { CONFIG, launcher, machine, plugin, supervise, withPlugin } from "./support"

const onStock = await machine()
const items = Array.from({ length: 12 }, (_, index) => `Item "${index + 1}": naïve`)
const isSupervised = (lab) =>
  lab.http.rpc("subagent", "trees", {}).then(
    () => true,
    () => false,
  )

async function writing(lab, root, description = "Audit") {
  const child = await hung(root, { description })
  startFile(child.hanging, "audit.md").lines(items)
  await lab.poll("the draft", async () =>
    JSON.stringify(await lab.http.rpc("subagent", "recover", { sessionID: child.id })).includes("12"),
  )
  return child
}

test("setup reaches a running service, and the command then finds it and does each verb with no binary", async () => {
  const lab = await ownLab({ ...onStock, service: true })
  expect(await supervise(lab, "subagent", "list")).toMatchObject({ code: 1, stderr: expect.stringContaining("setup") })
  expect(await supervise(lab, "setup")).toMatchObject({ code: 0, stderr: "" })
  await lab.poll("the plugin to load", () => isSupervised(lab))

  const subagent = async (...args) => {
    const result = await supervise(lab, "subagent", ...args)
    expect(result).toMatchObject({ code: 0 })
    return result.stdout
  }
  const root = await lab.root()
  const child = await writing(lab, root, "監査".repeat(20))
  const watch = lab.sandbox.spawn(["subagent", "watch"], lab.launch({ binary: launcher }))
  await lab.poll("the first line of watch", () => watch.output.stdout.includes(child.id))

  // A title is cut to 32 cells, and each of these characters takes two.
  expect(await subagent("list")).toContain(`${child.id}  ${"監査".repeat(7)}監…`)
  expect(await subagent("recover", child.id.slice(-8))).toBe(`${items.join("\n")}\n`)
  expect(await subagent("show", child.id)).toContain("naïve")
  expect(await subagent("timeline", root.id)).toContain("subagent")

  const fork = lab.session(JSON.parse(await subagent("fork", child.id, "Finish it.", "--format", "json")).sessionID)
  await lab.poll("watch to show the fork", () => watch.output.stdout.includes(fork.id))
  expect((await fork.finish("Finished.")).request.text).toMatch(/naïve[^]*Finish it\./)
  await subagent("send", child.id, "Go on.", "--interrupt")
  const step = await child.step()
  expect(step.request.text).toContain("Go on.")
  step.fail(401)
  await child.reaches("idle")
  await subagent("retry", child.id)
  const asked = child.call("ask_parent", { question: "Drop the column?" })
  await root.notice(child, { state: "question" })
  await subagent("answer", child.id, "allow", "Keep it.")
  expect((await asked).text).toBe("Keep it.")
  await subagent("cancel", child.id)
  expect((await child.reaches("idle")).ending).toMatchObject({ reason: "cancelled", by: "user" })
  await subagent("remove", child.id, "--yes")
  expect((await root.children()).map(({ id }) => id)).toEqual([fork.id])

  watch.child.kill("SIGINT")
  expect([await watch.exited, watch.output.stderr]).toEqual([130, ""])
  expect(readdirSync(join(onStock.env.XDG_CACHE_HOME, "opencode-supervise"))).not.toContain("bin")
})

test("after a crash, a verb that reads starts a private server, and one that changes starts the service", async () => {
  const lab = await ownLab({ ...onStock, files: withPlugin() })
  const root = await lab.root()
  const done = await finished(root)
  const child = await writing(lab, root)
  const reader = await lab.serve()
  await lab.poll("the checkpoint", async () =>
    JSON.stringify(await reader.http.rpc("subagent", "recover", { sessionID: child.id })).includes("12"),
  )
  await Promise.all([lab.server.kill(), reader.kill()])
  const requests = lab.model.requests.all.length

  expect(await supervise(lab, "subagent", "recover", child.id)).toMatchObject({ stdout: `${items.join("\n")}\n` })
  expect(lab.sandbox.processes()).toEqual([])
  expect(lab.model.requests.all).toHaveLength(requests)

  expect(await supervise(lab, "subagent", "send", done.id, "One more thing.")).toMatchObject({ code: 0 })
  expect((await done.step()).request.text).toContain("One more thing.")
})

test("each way to miss a server gets its next step", async () => {
  const lab = await ownLab({ ...onStock, files: withPlugin() })
  const list = (args, env) => lab.run(["subagent", "list", ...args], { binary: launcher, env })
  const server = ["--server", lab.server.url]
  const refused = (text) => ({ code: 1, stdout: "", stderr: expect.stringContaining(text) })

  expect(await list(server)).toMatchObject({ code: 0 })
  expect(await list(server, { OPENCODE_PASSWORD: "wrong" })).toEqual(refused("OPENCODE_PASSWORD"))
  expect(await list(["--server", lab.server.url.replace("http://", "")])).toEqual(refused("http://"))
  expect(await list([...server, "--standalone"])).toEqual(refused("--standalone"))
  await lab.server.kill()
  expect(await list(server)).toEqual(refused(server[1]))
  const noOpencode = { binary: process.execPath, env: { PATH: lab.sandbox.home } }
  expect(await lab.run([launcher, "subagent", "list"], noOpencode)).toEqual(refused("PATH"))
})

test("a user who removes the plugin keeps every session, and can go on with each", async () => {
  const lab = await ownLab({ ...onStock, files: withPlugin() })
  const root = await lab.root()
  const done = await finished(root, "The first result.")
  const stopped = await writing(lab, root)
  const fork = lab.session((await lab.http.rpc("subagent", "fork", { sessionID: stopped.id, prompt: "Go." })).sessionID)
  await fork.finish("The copy's result.")
  await lab.http.rpc("subagent", "cancel", { sessionIDs: [stopped.id] })
  await root.notice(fork, { state: "completed" })
  await root.notice(stopped)
  await root.rested()
  const sessions = [root, done, stopped, fork]
  const histories = () => Promise.all(sessions.map((session) => session.messages()))
  const before = await histories()
  expect(JSON.stringify(before)).toMatch(/The first result[^]*The copy's result/)

  expect(await supervise(lab, "setup", "--remove")).toMatchObject({ code: 0 })
  expect(lab.sandbox.read(CONFIG)).not.toContain(plugin)
  await lab.restart()
  expect(await isSupervised(lab)).toBe(false)
  expect(await histories()).toEqual(before)
  expect(await root.children()).toHaveLength(3)
  for (const session of sessions) {
    session.hold()
    await session.prompt("Still there?")
    expect((await session.finish()).request.text).toContain("Still there?")
  }
})

const [, snippet] = /```ts\n(\/\/ \.opencode\/plugins\/rescue\.ts[^]*?)```/.exec(read("docs/plugins.md"))

test.each([
  ["rescue.ts", snippet],
  ["salvage.ts", read("docs/examples/salvage.ts")],
])("the manual's %s forks a stalled subagent on stock, and stops the original", async (name, source) => {
  const settings = withPlugin({ stall_timeout: "3 seconds", rescue: false })
  const lab = await ownLab({
    ...onStock,
    files: { ...settings, ...packageFiles, [`.opencode/plugins/${name}`]: source },
  })
  const root = await lab.root()
  const child = await writing(lab, root)

  const step = await lab.model.take((request) => request.parentID === root.id && request.sessionID !== child.id)
  expect(step.request.text).toMatch(/Item \W+12/)
  step.text("The report.").end()
  expect((await root.notice({ id: step.request.sessionID }, { state: "completed" })).text).toContain("The report.")
  expect((await child.reaches("idle")).ending).toEqual({ reason: "cancelled", by: "plugin" })
})
