import { readFileSync } from "node:fs"
import { after, afterSection, append, declaration, file, type Edit } from "#exporter/source"

export const core = (path: string) => `packages/core/src/${path}.ts`

/** The `{ layer, deps }` from which a file makes its node of the layer graph. */
export const node = declaration("node").find("object").having("layer", "deps")

/** Gives one of our modules a node. `identity` is its `service` or its `name`. */
export const makeNode = (module: string, identity: string, deps: string): Edit => ({
  why: `${module} is a node of the layer graph`,
  file: module,
  change: append(file, `export const node = makeGlobalNode({ ${identity}, layer, deps: [${deps}] })`),
})

export const dependsOn = (why: string, path: string, deps: string): Edit => ({
  why,
  file: core(path),
  change: append(node.get("deps"), deps),
})

export const startsWithServer = (why: string, ours: string, behind: string): Edit => ({
  why,
  file: "packages/server/src/routes.ts",
  change: after(declaration("applicationServiceNodes").find("array").element(behind), ours),
})

/** Adds a built-in plugin, and what it needs beyond that which the plugins before it have. */
export const builtIn = (why: string, added: { pre: string; services: string; requirements: string }): Edit[] =>
  Object.entries(added).map(([list, code]) => ({
    why: `${why} (${list})`,
    file: core("plugin/internal"),
    change: append(declaration(list).find("array"), code),
  }))

// Upstream has moved its site, and split the page on plugins.
const pages = { plugins: ["build/plugins/server", "build/plugins/index"], tools: ["tools"] }

/** Adds the docs.mdx beside a source.ts to a page of upstream's docs, behind a section. */
export const docs = (source: string, page: keyof typeof pages, behind: string): Edit => ({
  why: "The docs describe it",
  file: ["services", "packages"].flatMap((site) =>
    pages[page].map((name) => `${site}/www/src/docs/content/${name}.mdx`),
  ),
  change: afterSection(behind, readFileSync(new URL("docs.mdx", source), "utf8").replaceAll("\r\n", "\n")),
})
