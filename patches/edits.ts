import { afterSection, type Edit } from "#exporter/source"
import { readText } from "#exporter/text"

export const core = (path: string) => `packages/core/src/${path}.ts`

/** Adds the docs.mdx beside a source.ts to upstream's page on plugins, behind a section. */
export const docs = (source: string, behind: string): Edit => ({
  why: "The docs describe it",
  // Upstream has moved its site, and split that page.
  file: ["services", "packages"].flatMap((site) =>
    ["server", "index"].map((name) => `${site}/www/src/docs/content/build/plugins/${name}.mdx`),
  ),
  change: afterSection(behind, readText(new URL("docs.mdx", source))),
})
