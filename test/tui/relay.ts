import { once } from "node:events"
import { createServer, request } from "node:http"

/** Keeps one address across restarts of the lab's server, counts snapshots, and can take its client off the network. */
export async function relay(lab) {
  const streams = new Set()
  const calls = new Set()
  const network = { up: Promise.resolve() }

  const server = createServer(async (incoming, outgoing) => {
    await network.up
    if (outgoing.destroyed) return
    const { url, method, headers } = incoming
    const open = url.startsWith("/api/event") ? streams : calls
    const upstream = request(lab.server.url + url, { method, headers }, (response) =>
      response.on("error", () => outgoing.destroy()).pipe(outgoing.writeHead(response.statusCode, response.headers)),
    )
    open.add(outgoing)
    outgoing.once("close", () => {
      open.delete(outgoing)
      upstream.destroy()
    })
    if (url.includes("/rpc/subagent")) wire.snapshots++
    if (url.includes("/rpc/subagent/trees")) wire.listedBy = lab.server.pid
    incoming.pipe(upstream.on("error", () => outgoing.destroy()))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")

  const wire = {
    url: `http://127.0.0.1:${server.address().port}`,
    snapshots: 0,
    /** The process of the server that was last asked for the project's trees. */
    listedBy: undefined,
    /** Cuts the event stream and holds other requests back. The TUI leaves a session when one of those fails. */
    async offline(meanwhile) {
      const back = {}
      network.up = new Promise((resolve) => (back.online = resolve))
      await Promise.all([...calls].map((call) => once(call, "close")))
      streams.forEach((stream) => stream.destroy())
      await meanwhile()
      back.online()
    },
    close: () => server.close().closeAllConnections(),
  }
  return wire
}
