import { test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { unattended } from "#soak/record"
import { play } from "./moves"
import { finish } from "./walk"
import { World } from "./world"

const lab = await sharedLab(unattended)

/** The shortest moves that showed a fault. After each of them the world is compared with the model. */
const scenario = (name: string, body: (world: World) => Promise<unknown>) =>
  test.skipIf(process.platform !== "linux")(name, () =>
    World.with(lab, "The scenario", async (world) => {
      await play(world, "prompt", world.root, "steer")
      await body(world)
      await finish(world)
    }),
  )

scenario("a child that read a follow-up and then failed stays failed", async (world) => {
  const child = await play(world, "spawn", world.root, "background")
  await play(world, "send", world.root, child, "steer")
  await play(world, "answer", child)
  await play(world, "refuse", child)
})

scenario("a child that read a follow-up and whose ask is then rejected stays interrupted", async (world) => {
  const child = await play(world, "spawn", world.root, "background")
  await play(world, "send", world.root, child, "steer")
  await play(world, "answer", child)
  await play(world, "ask", child)
  await play(world, "reject", child)
})
