import { copyFileSync, mkdtempSync, readFileSync } from "node:fs"
import { basename, join } from "node:path"
import { project as root, stockBinary } from "#build/binary"
import { moduleTables, series } from "#build/patches/series"
import { graph } from "#build/patches/anchors"
import { core, sites } from "#build/patches/wiring"
import { declaration } from "#exporter/source"
import { descendants, parse, replacement, splice } from "#exporter/syntax"
import { build } from "#patcher/build"
import { readRelease } from "#patcher/release"
import { call, wrap } from "#patcher/seam"
import { script } from "../command"
import { fixture, git, install, project, write } from "./fixture"

/** The name in the release's graph of the node that each edited file makes. */
const names = {
  job: "@opencode/Job",
  "plugin/supervisor": "plugin-supervisor",
  "session/execution/restart": "@opencode/SessionRestart",
  "session/model-request": "@opencode/SessionModelRequest",
  "session/runner/llm": "@opencode/SessionRunner",
  "session/subagent-job": "@opencode/SubagentJob",
}

/**
 * Builds the official 2.2.5 with the series as export writes it: its modules, and its edits of the nodes, made to the
 * compiled layers and dependencies. No amendment of runtime/bridge after the first two patches goes in. An edit inside one
 * of upstream's functions cannot be made to compiled code, so the binary's seam stands in for each of those.
 */
export async function buildExported(parent) {
  const folder = await fixture(parent)
  const exported = await script("export", ["."], folder)
  if (exported.code !== 0) throw new Error(exported.stderr)
  git(folder, "switch", "subagent-supervision")
  install(folder, "2.2.5")

  const harness = join(folder, "packages/joint.js")
  copyFileSync(join(import.meta.dirname, "joint.js"), harness)
  const imports = `import { compiledNode, compiledOptions } from ${JSON.stringify(harness)}`
  const edited = Object.values(sites).map(core)
  for (const [site, name] of Object.entries(names)) {
    const text = readFileSync(join(folder, core(site)), "utf8")
    const own = descendants(declaration("node").locate(parse(core(site), text))).find((each) => each.properties)
    write(folder, core(site), `${splice(text, [replacement(own, `compiledOptions("${name}")`)])}\n${imports}`)
  }
  const exports = edited.map((path, index) => `export { node as _${index} } from ${JSON.stringify(join(folder, path))}`)
  write(folder, "packages/edited.js", exports.join("\n"))

  // Any other module of upstream is our description of it, with the release's own node.
  for (const ours of project.files("runtime/host/src")) {
    const path = project.original(ours)
    if (!path.startsWith("packages/core/") || edited.includes(path) || ours.endsWith(".d.ts")) continue
    const from = JSON.stringify(join(root, ours))
    const text = project.read(ours)
    const [, namespace] = text.match(/^export \* as (\w+)/) ?? []
    const lines = [
      `export * from ${from}`,
      namespace && `export * as ${namespace} from "./${basename(path)}"`,
      text.includes("export const node") &&
        `${imports}\nimport { node as name } from ${from}\nexport const node = compiledNode(name)`,
    ]
    write(folder, path, lines.filter(Boolean).join("\n"))
  }
  const config = JSON.parse(readFileSync(join(folder, "tsconfig.json"), "utf8"))
  const paths = {
    "@opencode/schema/subagent": ["./packages/schema/src/subagent.ts"],
    "@opencode/schema/session-lineage": ["./packages/schema/src/session-lineage.ts"],
    "@opencode/util/effect/app-node": [harness],
    "@opencode/util/global": ["./packages/global.js"],
    "@opencode/ai/effect": [join(root, "runtime/host/src/tool-failure.ts")],
    "drizzle-orm": [join(root, "runtime/host/src/drizzle.ts")],
  }
  const global = `import { Service, node } from ${JSON.stringify(join(root, "runtime/host/src/global.ts"))}`
  write(
    folder,
    "packages/global.js",
    `${imports}\n${global}\nexport const Global = { Service, node: compiledNode(node) }`,
  )
  write(folder, "tsconfig.json", JSON.stringify({ ...config, compilerOptions: { paths } }))

  const patch = (name) => series.find((each) => each.name === name)
  const { at, edit } = graph("", "")
  const seams = [
    { why: "The release's nodes are recorded", at: edit.call.host.makeNode, edit: wrap(call(harness, "record")) },
    { why: "The checkout's nodes replace them", at, edit: wrap(call(harness, "compile")) },
    ...patch("subagent-state").seams.flatMap((seam) => {
      const { name, host } = seam.edit.call
      if (name === "graph") return []
      return name === "toolInputDelta" ? { ...seam, edit: { ...seam.edit, call: call(harness, name, host) } } : seam
    }),
  ]
  const patches = [patch("plugin-session"), patch("event-lineage"), { name: "exported", seams }]
  const release = readRelease(stockBinary())
  return build(
    release,
    { patches, moduleTables },
    {
      project: root,
      cache: folder,
      log() {},
      work: mkdtempSync(join(parent, "work ")),
      bytecode: false,
      expectedVersion: `opencode v${release.version}`,
      notice: "",
    },
  )
}
