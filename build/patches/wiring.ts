import { fileURLToPath } from "node:url"
import ts from "typescript"
import { afterSection, append, declaration, replace, type Edit } from "#exporter/source"
import { descendants, parse } from "#exporter/syntax"
import { readText } from "#exporter/text"

export const core = (path: string) => `packages/core/src/${path}.ts`

/** The `{ layer, deps }` from which a file makes its node of the layer graph. */
const node = declaration("node").find("object").having("layer", "deps")

export const dependsOn = (why: string, path: string, deps: string): Edit => ({
  why,
  file: core(path),
  change: append(node.get("deps"), deps),
})

/** For each node that runtime/bridge amends, by its name there: the file of upstream's core that declares it. */
export const sites: Readonly<Record<string, string>> = {
  "Job.node": "job",
  "SessionModelRequest.node": "session/model-request",
  "SessionRunner.node": "session/runner/llm",
  "SubagentJob.node": "session/subagent-job",
  restart: "session/execution/restart",
  supervisor: "plugin/supervisor",
}

/**
 * The binary amends upstream's layer graph from a list in runtime/bridge/src/<patch>.ts. This reads that list, and gives
 * an edit for each amendment, which copies its code into the checkout behind the flag. As in the binary, a later
 * amendment of a node wraps an earlier one.
 */
export function wired(patch: string, list: string): Edit[] {
  const path = fileURLToPath(new URL(`../../runtime/bridge/src/${patch}.ts`, import.meta.url))
  const amendments = declaration(list).locate(parse(path, readText(path)))
  return descendants(amendments)
    .filter(ts.isObjectLiteralExpression)
    .map(({ properties: [target, ...change] }) => {
      const name = target.getText().replace("node: ", "")
      if (!sites[name]) throw new Error(`${path} amends ${name}. Add its file to \`sites\` in build/patches/wiring.ts.`)
      const code = change.map((property) => property.getText()).join(", ")
      return {
        why: `With the flag on, ${name} is amended for ${list}`,
        file: core(sites[name]),
        change: replace(declaration("node"), (statement) => {
          const [, start, options] = statement.match(/^([^]*?make(?:Global|Location)Node\()([^]*?),?\s*\);?$/) ?? []
          if (!options) throw new Error("`node` is not one call of makeGlobalNode or makeLocationNode")
          return `${start}SubagentWiring.amend(${options}, () => ({ ${code} })))`
        }),
      }
    })
}

/** Modules of runtime/core/src/subagent, for a pull request that adds them before anything uses them. */
export const modules = (...names: string[]) => names.map((name) => `#core/subagent/${name}`)

// Upstream has moved its site, and split the page on plugins.
const pages = { plugins: ["build/plugins/server", "build/plugins/index"], tools: ["tools"] }

/** Adds the docs.mdx beside a source.ts to a page of upstream's docs, behind a section. */
export const docs = (source: string, page: keyof typeof pages, behind: string): Edit => ({
  why: "The docs describe it",
  file: ["services", "packages"].flatMap((site) =>
    pages[page].map((name) => `${site}/www/src/docs/content/${name}.mdx`),
  ),
  change: afterSection(behind, readText(new URL("docs.mdx", source))),
})
