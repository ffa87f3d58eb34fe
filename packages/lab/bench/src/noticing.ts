import { setTimeout } from "node:timers/promises"
import { merge } from "#lab/config"
import { pluginEntry, withoutSettings } from "#lab/host"
import { Lab, type LabOptions } from "#lab/lab"
import { SLIM, slimFiles } from "#lab/slim"
import { odd } from "./scenes/odd"
import { quiet } from "./scenes/quiet"
import { defaults, files, PATIENCE, play, setting, timeouts, type Scene } from "./scenes/scene"
import { sick } from "./scenes/sick"

/** Makes five minutes the shortest wake interval that oh-my-opencode-slim accepts. Five minutes is its default. */
const MINUTE = 12_000
/** The time between two launches, in ms. A rush of them would delay a server by some of the scene's minutes. */
const APART = 4000

export type Noticed = Awaited<ReturnType<typeof scoreNoticing>>[number]

/** Plays the sick children and the healthy ones on each host. They mostly wait, so all run side by side. */
export async function scoreNoticing(binaries: { stock: string; ours: string }, progress: (message: string) => void) {
  const wake = { backgroundJobs: { orchestratorWake: { intervalMs: 5 * MINUTE } } }
  const plain = merge(...setting, timeouts(MINUTE))
  const supervised = merge(plain, ...defaults(MINUTE))
  const hosts: { name: string; lab: LabOptions; agent?: string }[] = [
    { name: "Stock", lab: { binary: binaries.stock, config: plain } },
    {
      name: `Stock with ${SLIM.name} ${SLIM.version}`,
      lab: { binary: binaries.stock, config: plain, files: await slimFiles(wake) },
      agent: "fixer",
    },
    {
      name: "Stock with our plugin",
      lab: { binary: binaries.stock, config: [withoutSettings(supervised), pluginEntry(supervised)] },
    },
    { name: "Our binary", lab: { binary: binaries.ours, config: supervised } },
  ]
  progress(`alerts: watching each child for up to ${(PATIENCE * MINUTE) / 1000} s`)
  const plays = hosts.map(({ name, lab: options, agent }) =>
    Lab.with({ ...options, files: { ...options.files, ...files }, timeout: 2 * PATIENCE * MINUTE }, async (lab) => {
      const all = (scenes: Scene[], background: boolean) =>
        Promise.all(
          scenes.map(async (scene, index) => {
            await setTimeout(index * APART)
            return play(lab, scene, { minute: MINUTE, agent, background })
          }),
        )
      const [background, foreground, healthy] = await Promise.all([
        all(sick, true),
        all(sick, false),
        all([...odd, ...quiet], true),
      ])
      return { name, background, foreground, healthy }
    }),
  )
  return Promise.all(plays)
}
