// Works out the settings in force from a server's config, with the supervisor's own code.
import { dirname } from "node:path"
import type { ConfigEntry } from "@opencode/client/promise"
import { HostOptions } from "#core/host/options"
import { SubagentSettings } from "#core/policy/settings"
import { SubagentStallTimeout } from "#core/policy/stall-timeout"
import { duration } from "#view/text"
import { isOurs } from "./config"

type Layers = Parameters<typeof SubagentSettings.resolve>[0]

export interface Setting {
  readonly key: string
  /** A duration is in milliseconds. What is off is false. */
  readonly value: unknown
  /** The file that set it. It is null for a default. */
  readonly source: string | null
}

/** On stock a root is held only if the plugin's options say so. */
const asksForHold = (layer: Layers[number]) =>
  layer.type === "document" &&
  layer.options === true &&
  String(Object(layer.info.experimental?.subagent_supervision).hold_parent) === "true"

function valuesOf(layers: Layers, builtIn: boolean): Record<string, unknown> {
  const { alerts, limits, rescue, checks, holdParent } = SubagentSettings.resolve(layers)
  const groups = { alerts, limits, rescue: { attempts: rescue?.attempts, models: rescue?.models }, checks }
  const grouped = Object.entries(groups).flatMap(([group, values]) =>
    Object.entries(values).map(([name, value]) => [`${group}.${name}`, value ?? false]),
  )
  return {
    stall_timeout: SubagentStallTimeout.resolve(layers),
    ...Object.fromEntries(grouped),
    hold_parent: builtIn ? holdParent : layers.some(asksForHold),
  }
}

export function settingsInForce(entries: readonly ConfigEntry[], directory: string, builtIn: boolean): Setting[] {
  const documents = entries.filter((entry) => entry.type === "document")
  const options = documents.flatMap(({ path, info }) =>
    (info.plugins ?? [])
      .map((entry) => (typeof entry === "string" ? { package: entry, options: {} } : entry))
      .filter((entry) => isOurs(entry.package, path ? dirname(path) : directory))
      .map((entry) => ({ ...HostOptions.entry(entry.options ?? {}), path })),
  )
  // opencode gives a plugin the options of its last entry alone.
  const layers = [...documents, ...options.slice(-1)]
  const after = (count: number) => valuesOf(layers.slice(0, count) as Layers, builtIn)
  const steps = layers.map(({ path }, index) => ({ path, before: after(index), after: after(index + 1) }))
  return Object.entries(after(layers.length)).map(([key, value]) => {
    const step = steps.findLast(({ before, after }) => String(before[key]) !== String(after[key]))
    return { key, value, source: step ? (step.path ?? "OPENCODE_CONFIG_CONTENT") : null }
  })
}

/** The value for a person. */
export function shown({ key, value }: Setting) {
  if (typeof value === "boolean") return value ? "on" : "off"
  if (Array.isArray(value)) return value.join(", ") || "none"
  const isDuration = key === "stall_timeout" || typeof SubagentSettings.SETTINGS.get(key)?.[1] === "string"
  return isDuration ? duration(Number(value)) : String(value)
}
