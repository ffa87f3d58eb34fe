import { Effect } from "effect"
import { expect, test } from "vitest"
import { childrenOf } from "../world/facts.js"
import { open } from "../world/play.js"

test("the list of what is unresolved has a failure after a crash, and reads no status of the trees that are over", async () => {
  const world = await open()
  await world.play([
    ["launch", true],
    ["fail", 0],
  ])
  await world.finish()
  await world.crash()
  const { session, trees, fork } = world.server
  const { inboxSizes } = session
  const list = async () => {
    const seen = { reads: 0 }
    session.inboxSizes = Effect.suspend(() => (seen.reads++, inboxSizes))
    const listing = fork(trees.trees(undefined, { unresolved: true }))
    await world.pass(1000)
    const found = Effect.runSync(listing.pollUnsafe()).trees
    return { ...seen, ids: found.flatMap((tree) => tree.sessions.map(({ sessionID }) => sessionID)) }
  }
  const alone = await list()
  expect(alone.ids).toEqual(childrenOf(world))

  for (let index = 0; index < 20; index++) {
    world.store.create(`ses_old${index}`)
    world.store.create(`ses_oldChild${index}`, `ses_old${index}`)
  }
  expect(await list()).toEqual(alone)
})
