import { spawn } from "node:child_process"
import { once } from "node:events"
import { connect, createServer } from "node:net"
import { expect, onTestFinished, test } from "vitest"
import { project } from "#build/binary"
import { stock } from "#lab/binary"
import { nesting } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { asking, settled } from "../events/stream"
import { packageFiles, read } from "./package"

const lab = await sharedLab({
  config: [nesting, asking, { plugins: ["-opencode.tool.supervise"] }],
  files: { ...packageFiles, ".opencode/plugins/salvage.ts": read("examples/salvage.ts") },
})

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
  const script = ["examples/status-light.ts", url, sessionID]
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
  expect(await root.notices(child)).toHaveLength(2)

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

test("the salvage plugin gets a hung child's work back, and a copy that finishes it", async () => {
  const root = await lab.root()
  const child = await root.spawn({ background: true })
  const first = await child.step()
  child.call("shell", { command: "true" }, first.text("Finding 1."))
  await (await child.step()).text("Finding 2.").received()
  await child.prompt("Hurry up.", { delivery: "queue" })

  const stranger = await (await lab.root()).call("salvage", { sessionID: child.id })
  expect(stranger.text).toContain("is not a child of this session")
  const { text, request } = await root.call("salvage", { sessionID: child.id })
  expect(text).toContain("It never read: Hurry up.\nIt wrote:\nFinding 1.\nFinding 2.")
  expect(request.tools).not.toContain("session_messages")
  expect(await child.inbox()).toEqual([])
  await settled(root)

  const copy = await root.spawn({ sessionID: /sessionID: "(\w+)"/.exec(text)[1], prompt: "Write it up." })
  expect((await copy.finish("The report.")).request.text).toMatch(/Finding 1\.[^]*Finding 2\./)
  expect((await copy.result).text).toContain("The report.")
})

test.each([
  ["status-light.ts", "events.md"],
  ["salvage.ts", "plugins.md"],
])("%s is shown in %s as it is", (example, page) => {
  expect(read(`docs/${page}`)).toContain(read(`examples/${example}`))
})
