import { expect, test } from "vitest"
import { odd } from "#bench/scenes/odd"
import { quiet } from "#bench/scenes/quiet"
import { defaults, play, setting } from "#bench/scenes/scene"
import { sick } from "#bench/scenes/sick"
import { sharedLab } from "#lab/vitest"

const minute = 3000
const lab = await sharedLab({ config: [...setting, ...defaults(minute)], timeout: 180_000 })

test("each sick child is mended or its parent told what is wrong, and no healthy child is disturbed", async () => {
  const scenes = [...sick, ...odd, ...quiet]
  const played = await Promise.all(scenes.map((scene) => play(lab, scene, { minute, patience: 60 })))
  const [silent, hung, ...others] = sick
  const mended = ({ name, alert }, alerts) => ({
    scene: name,
    alert,
    finished: true,
    restarted: true,
    alerts,
    news: [],
  })
  const undisturbed = ({ name }, alerts) => ({ scene: name, finished: true, restarted: false, alerts, news: [] })
  expect(played).toEqual([
    mended(silent, ["stalled"]),
    mended(hung, []),
    ...others.map(({ name, alert }) => ({
      scene: name,
      alert,
      finished: false,
      restarted: false,
      alerts: [alert],
      news: [expect.stringContaining(`kind="${alert}"`)],
    })),
    ...odd.map((scene) => undisturbed(scene, [])),
    ...quiet.map((scene) => undisturbed(scene, ["stalled"])),
  ])
}, 240_000)
