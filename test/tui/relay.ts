import { once } from "node:events"
import { createServer, request } from "node:http"

/** Keeps one address across restarts of the lab's server, lists the calls of our RPC, and can take its client off the network. */
export async function relay(lab) {
  const streams = new Set()
  const calls = new Set()
  const network = { up: Promise.resolve(), rpc: Promise.resolve() }

  const server = createServer(async (incoming, outgoing) => {
    const { url, method, headers } = incoming
    const called = /\/rpc\/subagent\/(\w+)/.exec(url)?.[1]
    if (called) wire.asked.push(called)
    if (called) await network.rpc
    await network.up
    if (outgoing.destroyed) return
    const open = url.startsWith("/api/event") ? streams : calls
    const upstream = request(lab.server.url + url, { method, headers }, (response) =>
      response.on("error", () => outgoing.destroy()).pipe(outgoing.writeHead(response.statusCode, response.headers)),
    )
    open.add(outgoing)
    outgoing.once("close", () => {
      open.delete(outgoing)
      upstream.destroy()
    })
    incoming.pipe(upstream.on("error", () => outgoing.destroy()))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")

  const wire = {
    url: `http://127.0.0.1:${server.address().port}`,
    asked: [],
    /** Lets no call of our RPC through meanwhile. */
    async withhold(meanwhile) {
      const back = {}
      network.rpc = new Promise((resolve) => (back.on = resolve))
      await meanwhile().finally(back.on)
    },
    /** Cuts the event stream and holds other requests back. The TUI leaves a session when one of those fails. */
    async offline(meanwhile) {
      const back = {}
      network.up = new Promise((resolve) => (back.online = resolve))
      await Promise.all([...calls].map((call) => once(call, "close")))
      streams.forEach((stream) => stream.destroy())
      await meanwhile?.()
      back.online()
    },
    close: () => server.close().closeAllConnections(),
  }
  return wire
}
