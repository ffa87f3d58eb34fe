import { afterAll, expect, test } from "vitest"
import { stock } from "#lab/binary"
import { stallAfter } from "#lab/config"
import { Terminal } from "#lab/terminal"
import { sharedLab } from "#lab/vitest"
import { relay } from "./relay"
import { configure } from "./shared"

// These tests follow one TUI through the life of its connection, so they run in order.
const lab = await sharedLab({ config: stallAfter("1 second") })

const wire = await relay(lab)

const root = await lab.root({ title: "The root" })
const first = await root.spawn({ description: "First", background: true })
await first.event((event) => event.data.state === "stalled")
configure(lab, { plugins: [] })
const tui = new Terminal(lab, ["--server", wire.url, "--session", root.id])
afterAll(async () => {
  await tui.close()
  wire.close()
})

const quiet = () => /quiet (\d.*)/.exec(tui.sidebar())?.[1]
async function tick() {
  const before = quiet()
  await tui.until("the quiet time to go on", () => quiet() && quiet() !== before)
}

test("a TUI that attaches late shows what is there, and its clock runs without a request", async () => {
  await tui.shows("stalled · quiet", "sidebar")
  // The readings of its start may still be under way.
  await lab.poll("two ticks with no request", async () => {
    const asked = wire.asked.length
    await tick()
    await tick()
    return asked > 0 && wire.asked.length === asked
  })
})

test("after a reconnect the tree has what happened meanwhile", async () => {
  await wire.offline(async () => {
    await first.finish()
    await root.notice(first)
    const second = await root.spawn({ description: "Second", background: true })
    await second.event((event) => event.data.state === "stalled")
  })
  expect(await tui.shows("Second", "sidebar")).toMatch(/! Second +general\n +stalled.*\n✓ First +general/)
})

test("after a crash of the server, the child that it ran is not shown as running", async () => {
  await wire.offline(() => lab.restart())
  expect(await tui.shows("cut off by a crash", "sidebar")).toMatch(/! Second/)
})

test("against a stock server there is no tree and no further request, and the person is told how to get ours back", async () => {
  const before = wire.asked.length
  const asked = () => wire.asked.slice(before).toSorted()
  // The last reconnect may have left a reading to come. So one of each kind is held back while the TUI connects once
  // more. All that is due by then merges into one further reading of each kind.
  await wire.withhold(async () => {
    await wire.offline(() => lab.restart({ binary: stock() }))
    await lab.poll("a reading of each kind", () => asked().length >= 2)
    await wire.offline()
    await root.prompt("Are you there?")
    await tui.shows(/Are you there\?[^]*Noted\./)
  })
  await tui.hides("Second", "sidebar")
  await tui.shows(/service\s+restart/)
  await lab.poll("the readings of the second reconnect", () => asked().length >= 4)

  const child = await root.spawn({ description: "Under stock", background: true })
  await child.finish()
  await root.notice(child)
  await root.prompt("The end.")
  expect(await tui.shows(/The end\.[^]*Noted\./)).not.toMatch(/\/subagents|RPC|unavailable|error/i)
  expect(asked()).toEqual(["snapshot", "snapshot", "trees", "trees"])
  expect(lab.sandbox.log()).not.toMatch(/level=(WARN|ERROR).*(rpc|subagents)/i)
})
