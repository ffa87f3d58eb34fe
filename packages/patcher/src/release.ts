import { readFileSync } from "node:fs"
import { BuildError, messageOf } from "./error"
import { readGraph, type Graph } from "./graph"
import { platformOfExecutable, type Platform } from "./platform"

/** An official opencode executable, and what it says about itself. */
export interface Release {
  readonly version: string
  readonly bunVersion: string
  readonly platform: Platform
  readonly graph: Graph
}

export function readRelease(path: string): Release {
  try {
    return parseRelease(readFileSync(path))
  } catch (error) {
    throw new BuildError(
      `${path} is not a whole opencode 2 release: ${messageOf(error)}.\n` +
        "Use bin/opencode of the npm package @opencode/cli-<platform>, and download it again if it was cut short.",
      { cause: error },
    )
  }
}

export function parseRelease(file: Buffer): Release {
  const graph = readGraph(file)
  const version = graph.execArgv.join(" ").match(/--user-agent=opencode\/[^/ ]+\/([\w.+-]+)/)?.[1]
  if (!version) throw new BuildError("it is a Bun program, but does not name a version of opencode 2")
  const bunVersion = bunVersionIn(file.subarray(0, graph.offset))
  if (!bunVersion) throw new BuildError("it does not say which Bun compiled it")
  return { version, bunVersion, platform: platformOfExecutable(file), graph }
}

function bunVersionIn(runtime: Buffer) {
  for (let at = runtime.indexOf("Bun v"); at >= 0; at = runtime.indexOf("Bun v", at + 1)) {
    const version = runtime.toString("latin1", at, at + 32).match(/^Bun v(\d+\.\d+\.\d+) \(/)?.[1]
    if (version) return version
  }
}
