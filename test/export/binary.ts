import { join } from "node:path"
import { pinnedRelease, stockBinary } from "#build/binary"
import { project, sources } from "#build/project"
import { build } from "#patcher/build"
import { produce } from "#patcher/output"
import { executableName, thisMachine } from "#patcher/platform"
import { readRelease } from "#patcher/release"
import { call, wrap } from "#patcher/seam"
import { traced } from "#patches/anchors"
import { childFork } from "#patches/child-fork/seams"
import { layerGraph } from "#patches/layer-graph/seams"
import { pluginSession } from "#patches/plugin-session/seams"
import { moduleTables } from "#patches/series"
import { sessionStatus } from "#patches/session-status/seams"

const glue = "#patches/subagent-tools/without-supervisor"
const [graph] = layerGraph.seams

const tools = {
  name: "subagent-tools",
  seams: [
    { ...graph, edit: wrap({ ...graph.edit.call, module: glue }) },
    { why: "The tools are built in", at: traced("PluginInternal.list"), edit: wrap(call(glue, "withTools")) },
  ],
}

/** Builds the pinned release with the five pull requests and no supervisor, unless it is up to date. */
export async function withoutSupervisor() {
  const cache = join(project, "node_modules", ".cache", "opencode-supervise")
  const out = join(cache, "pull-requests", executableName("opencode", thisMachine()))
  const log = () => {}
  const recipe = { patches: [pluginSession, childFork, sessionStatus, tools], moduleTables }
  const options = { project, cache, log, bytecode: false, notice: "", expectedVersion: `opencode v${pinnedRelease}` }
  await produce(out, JSON.stringify([sources(), pinnedRelease]), log, (work) =>
    build(readRelease(stockBinary()), recipe, { ...options, work }),
  )
  return out
}
