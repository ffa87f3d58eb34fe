import { Lab, type LabOptions } from "#lab/lab"
import { SLIM, slimFiles } from "#lab/slim"
import { odd } from "./scenes/odd"
import { quiet } from "./scenes/quiet"
import { defaults, PATIENCE, play, setting } from "./scenes/scene"
import { sick } from "./scenes/sick"

/** Makes five minutes the shortest wake interval that oh-my-opencode-slim accepts. Five minutes is its default. */
const MINUTE = 12_000

export type Noticed = Awaited<ReturnType<typeof scoreNoticing>>[number]

/** Plays the sick children and the healthy ones on each contender. They mostly wait, so all run side by side. */
export async function scoreNoticing(binaries: { stock: string; ours: string }, progress: (message: string) => void) {
  const wake = { backgroundJobs: { orchestratorWake: { intervalMs: 5 * MINUTE } } }
  const contenders: { name: string; lab: LabOptions; agent?: string }[] = [
    { name: "Stock", lab: { binary: binaries.stock, config: setting } },
    {
      name: `Stock with ${SLIM.name} ${SLIM.version}`,
      lab: { binary: binaries.stock, config: setting, files: await slimFiles(wake) },
      agent: "fixer",
    },
    { name: "opencode-supervise", lab: { binary: binaries.ours, config: [...setting, ...defaults(MINUTE)] } },
  ]
  const scenes = [...sick, ...odd, ...quiet]
  progress(`alerts: watching ${scenes.length} children for ${(PATIENCE * MINUTE) / 1000} s`)
  const plays = contenders.map(({ name, lab, agent }) =>
    Lab.with({ ...lab, timeout: 2 * PATIENCE * MINUTE }, async (lab) => {
      const played = await Promise.all(scenes.map((scene) => play(lab, scene, { minute: MINUTE, agent })))
      return { name, sick: played.filter((each) => each.alert), healthy: played.filter((each) => !each.alert) }
    }),
  )
  return Promise.all(plays)
}
