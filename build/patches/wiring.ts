import { readFileSync } from "node:fs"
import { afterSection, append, declaration, replace, type Edit } from "#exporter/source"

export const core = (path: string) => `packages/core/src/${path}.ts`

/** The `{ layer, deps }` from which a file makes its node of the layer graph. */
export const node = declaration("node").find("object").having("layer", "deps")

export const dependsOn = (why: string, path: string, deps: string): Edit => ({
  why,
  file: core(path),
  change: append(node.get("deps"), deps),
})

/** Has a layer of ours take the place of a node's own, and build on it. The two modules import each other. */
export const around = (why: string, path: string, ours: string): Edit => ({
  why,
  file: core(path),
  change: replace(node.get("layer"), (layer) => `Layer.provide(Layer.suspend(() => ${ours}), ${layer})`),
})

/** Only a server has this node, so what it depends on starts with the server. */
export const restart = "session/execution/restart"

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
