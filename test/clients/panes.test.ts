import { expect, test } from "vitest"
import { stock } from "#lab/binary"
import { nesting } from "#lab/config"
import { ownLab, sharedLab } from "#lab/vitest"
import { asking, statuses } from "../events/stream"
import { play } from "./moments"
import { panes } from "./panes"

const config = [nesting, asking]
const lab = await sharedLab({ config })

/** The moments at which each pane is wrong. */
async function mistakes(server, mode) {
  const moments = await play(server, mode)
  expect(moments).toHaveLength(18)
  const wrong = (pane) => moments.filter(({ events, rootID, truth }) => pane(events, rootID) !== truth)
  return Object.fromEntries(Object.entries(panes).map(([name, pane]) => [name, wrong(pane).map((each) => each.name)]))
}

const OUTLASTS = [
  "a background child outlasts the root's turn",
  "its question is answered",
  "only a grandchild works",
  "one of two children fails",
]
const NO_RUN = ["the user prompts a finished child", "the root is interrupted and a background child goes on"]
const ASKS = ["a foreground child asks", "a background child has a question", "a grandchild asks"]

const sorted = (names) => names.toSorted().join()
const just = (...lists) => expect.toSatisfy((found) => sorted(found) === sorted(lists.flat()))

test("on stock, herdr and Warp take the root's end for the tree's, and herdr keeps a dropped ask", async () => {
  expect(await mistakes(await ownLab({ config, binary: stock() }), { stock: true })).toMatchObject({
    herdr: just(OUTLASTS, NO_RUN, "a child is stopped in an ask"),
    warp: just(OUTLASTS, NO_RUN, ASKS),
    workmux: [],
    // Stock sends no status, so only an ask moves this one.
    port: expect.objectContaining({ length: 9 }),
  })
}, 120_000)

test("with hold_parent off, no pane is worse than on stock, and one that follows the tree is always right", async () => {
  expect(await mistakes(lab, { hold: false })).toMatchObject({
    herdr: just(OUTLASTS, NO_RUN),
    warp: just(OUTLASTS, NO_RUN, ASKS),
    workmux: [],
    port: expect.toSatisfy((found) => found.length <= 9 && found.includes("the root reads a foreground result")),
    mendedPort: [],
    tree: [],
  })
}, 120_000)

test("by default herdr and Warp miss only work under a root with no run, and Warp a subagent's ask", async () => {
  expect(await mistakes(lab, { hold: true })).toMatchObject({
    herdr: just(NO_RUN),
    warp: just(NO_RUN, ASKS),
    workmux: [],
    mendedPort: [],
    tree: [],
  })
}, 120_000)

test("a run's idle comes before the start of the next, which workmux would otherwise show as done", async () => {
  const failing = async () => {
    const root = (await lab.root()).hold()
    await root.prompt("Go.")
    for (let run = 0; run < 5; run++) {
      const step = await root.step()
      await root.prompt("Again.", { delivery: "queue" })
      step.fail(401)
    }
    await root.step()
    await lab.until("the last status", () => statuses(root).length === 11)
    return root
      .events()
      .flatMap((event) => event.type.match(/execution.(started)/)?.[1] ?? event.data.status?.type ?? [])
  }
  for (const order of await Promise.all([failing(), failing(), failing(), failing()]))
    expect(order.join(" ")).toBe(`${"started busy idle ".repeat(5)}started busy`)
})
