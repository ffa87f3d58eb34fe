import { expect, test } from "vitest"
import { odd } from "#bench/scenes/odd"
import { defaults, play, setting } from "#bench/scenes/scene"
import { sick } from "#bench/scenes/sick"
import { sharedLab } from "#lab/vitest"

const minute = 3000
const lab = await sharedLab({ config: [...setting, ...defaults(minute)], timeout: 180_000 })

test("the parent of each sick child is told what is wrong with it, and no healthy child raises an alert", async () => {
  const played = await Promise.all([...sick, ...odd].map((scene) => play(lab, scene, { minute, patience: 60 })))
  const told = (alert) => expect.stringContaining(alert === "stalled" ? 'state="stalled"' : `kind="${alert}"`)
  expect(played).toEqual([
    ...sick.map(({ name, alert }) => ({ scene: name, alert, alerts: [alert], news: [told(alert)] })),
    ...odd.map(({ name }) => ({ scene: name, alerts: [], news: [] })),
  ])
}, 240_000)
