import { afterSection, append, declaration, type Edit } from "#exporter/source"
import { readText } from "#exporter/text"

export const core = (path: string) => `packages/core/src/${path}.ts`

/** Registers a flag. Upstream derives its key under `experimental`, and its entry in `OPENCODE_FLAGS`, from that. */
export const flag = (key: string, description: string): Edit => ({
  why: `There is a flag \`${key}\``,
  file: "packages/schema/src/config/flag.ts",
  change: append(declaration("registry").find("object"), `${key}: ${JSON.stringify(description)}`),
})

/** Adds the docs.mdx beside a source.ts to upstream's page on plugins, behind a section. */
export const docs = (source: string, behind: string): Edit => ({
  why: "The docs describe it",
  // Upstream has moved its site, and split that page.
  file: ["services", "packages"].flatMap((site) =>
    ["server", "index"].map((name) => `${site}/www/src/docs/content/build/plugins/${name}.mdx`),
  ),
  change: afterSection(behind, readText(new URL("docs.mdx", source))),
})
