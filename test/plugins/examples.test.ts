import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { connect, createServer } from "node:net"
import { expect, onTestFinished, test } from "vitest"
import { project } from "#build/binary"
import { stock } from "#lab/binary"
import { nesting, stallAfter } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { asking } from "../events/stream"
import { packageFiles, read } from "./package"

const lab = await sharedLab({ config: [nesting, asking] })

/** A link to the lab's server that can go down, and that records what is requested over it. */
async function network() {
  const sockets = new Set()
  const link = { up: true, sent: "" }
  const relay = createServer((socket) => {
    if (!link.up) return socket.destroy()
    const server = connect(Number(new URL(lab.server.url).port), "127.0.0.1")
    socket.on("data", (bytes) => (link.sent += bytes))
    socket.pipe(server).pipe(socket)
    for (const end of [socket, server]) sockets.add(end.on("error", () => end.destroy()))
  })
  await once(relay.listen(0, "127.0.0.1"), "listening")
  const cut = () => ((link.up = false), sockets.forEach((socket) => socket.destroy()))
  onTestFinished(() => (cut(), void relay.close()))
  return Object.assign(link, { cut, url: `http://127.0.0.1:${relay.address().port}` })
}

function light(url, sessionID) {
  // The official binary doubles as a Bun.
  const env = { BUN_BE_BUN: "1", HOME: lab.sandbox.home, OPENCODE_PASSWORD: lab.sandbox.password }
  const script = ["docs/examples/status-light.ts", url, sessionID]
  const pane = spawn(stock(), script, { cwd: project, env, stdio: ["ignore", "pipe", "ignore"] })
  onTestFinished(() => void pane.kill())
  let output = ""
  pane.stdout.on("data", (text) => (output += text))
  const shown = () => output.trim().split("\n")
  return { shown, shows: (label) => lab.poll(`the light to show "${label}"`, () => shown().at(-1) === label) }
}

test("the status light is right through a retry, an allowed call, an ask and two reconnects", async () => {
  const link = await network()
  const root = await lab.root()
  const pane = light(link.url, root.id)
  await pane.shows("done")

  const child = await root.spawn({ agent: "manager", background: true })
  const grandchild = await child.spawn({ background: true })
  await child.finish("It goes on below.")
  ;(await grandchild.step()).fail(429)
  await grandchild.call("shell", { command: "echo allowed" })
  await (await lab.root()).call("shell", { command: "echo another tree" })
  grandchild.call("write", { path: "first.txt", content: "" })
  await pane.shows("needs input")

  link.cut()
  await pane.shows("offline")
  await (await grandchild.ask()).allow()
  await grandchild.event((event) => event.data.previous === "needs_input")
  link.up = true
  await pane.shows("working")

  await grandchild.finish()
  await child.finish()
  await pane.shows("done")
  expect(await root.notices(child)).toHaveLength(1)

  link.cut()
  await pane.shows("offline")
  await grandchild.prompt("One more thing.")
  grandchild.call("write", { path: "second.txt", content: "" })
  await grandchild.ask()
  link.up = true
  await pane.shows("needs input")

  expect(pane.shown().join(", ")).toBe("done, working, needs input, offline, working, done, offline, needs input")
  expect(new Set(link.sent.match(/\/api\/[\w/]+/g))).toEqual(new Set(["/api/event", "/api/rpc/subagent/snapshot"]))
  await root.remove()
})

test("the salvage plugin saves a stalled child's half-written file, and a copy finishes it", async () => {
  const salvaging = await ownLab({
    config: stallAfter("3 seconds"),
    files: { ...packageFiles, ".opencode/plugins/salvage.ts": read("docs/examples/salvage.ts") },
  })
  const root = await salvaging.root()
  const child = await root.spawn({ background: true })
  const items = Array.from({ length: 12 }, (_, index) => `Item "${index + 1}"`)
  startFile(await child.step(), "audit.md").lines(items)

  const step = await salvaging.model.take((request) => request.parentID === root.id && request.sessionID !== child.id)
  expect(step.request.text).toMatch(/Item \W+12[^]*Write the whole file/)
  step.text("The report.").end()
  expect((await root.notice({ id: step.request.sessionID }, { state: "completed" })).text).toContain("The report.")
  expect((await child.reaches("idle")).ending).toEqual({ reason: "cancelled", by: "plugin" })
  const saved = readdirSync(salvaging.sandbox.path(".opencode/salvaged"))
  expect(saved.map((name) => salvaging.sandbox.read(`.opencode/salvaged/${name}`))).toEqual([`${items.join("\n")}\n`])
  expect(salvaging.sandbox.read("audit.md")).toBeUndefined()
})
