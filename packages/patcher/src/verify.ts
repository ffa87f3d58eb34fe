import { readFileSync } from "node:fs"
import { BuildError } from "./error"
import { textOf, type Graph, type Module } from "./graph"
import { platformName } from "./platform"
import { parseRelease, type Release } from "./release"

/** Reads a new executable back and compares it with its release: all that can be checked without running it. */
export function verify(release: Release, executable: string) {
  const problems = differences(release, parseRelease(readFileSync(executable)))
  if (problems.length === 0) return
  throw new BuildError(`The new binary was discarded, because it differs from the release:\n  ${problems.join("\n  ")}`)
}

export function differences(stock: Release, ours: Release) {
  const facts = ({ platform, bunVersion, graph }: Release) => ({
    platform: platformName(platform),
    runtime: bunVersion,
    root: graph.root,
    arguments: graph.execArgv.join(" "),
    autoloading: String(graph.flags & 0b1111),
  })
  const actual = new Map(Object.entries(facts(ours)))
  // Text is loaded by `require`, so its name may change. Other files are opened by their path.
  const kept = (asset: Module) =>
    ours.graph.modules.some((module) =>
      asset.kind === "text"
        ? module.kind === "text" && module.bytes.equals(asset.bytes)
        : module.name === asset.name && module.bytes.equals(asset.bytes),
    )
  const tolerated = danglingPaths(stock.graph)
  return [
    ...Object.entries(facts(stock))
      .filter(([name, value]) => actual.get(name) !== value)
      .map(([name, value]) => `${name}: ${actual.get(name)}, not ${value}`),
    ...stock.graph.modules
      .filter((module) => module.kind !== "script" && !kept(module))
      .map((module) => `${module.name} is missing or changed`),
    ...[...danglingPaths(ours.graph)].filter((name) => !tolerated.has(name)).map((name) => `nothing is at ${name}`),
  ]
}

/** The embedded paths that scripts name and that do not exist. */
function danglingPaths(graph: Graph) {
  const names = new Set(graph.modules.map((module) => module.name))
  const named = graph.modules
    .filter((module) => module.kind === "script")
    .flatMap((module) => textOf(module).split(`"${graph.root}`).slice(1))
    .map((rest) => rest.slice(0, rest.indexOf('"')))
  return new Set(named.filter((name) => !names.has(name)))
}
