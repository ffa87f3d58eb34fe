import { readFileSync } from "node:fs"
import { join } from "node:path"
import { format, resolveConfig } from "prettier"
import { project } from "#build/binary"
import type { Lab } from "#lab/lab"
import { commandTables } from "./command"
import { powerTable } from "./powers"
import { errorTypes, eventTable, fieldTable, methodTable } from "./rpc"
import { settingTable } from "./settings"
import { toolSections } from "./tools"
import { wordTable } from "./words"

const reference = async (lab: Lab) => `# Reference

Look up a word, a verb of the command, a tool, a field or an RPC method here. A \`?\` marks what is optional.
\`npm run docs\` generates this page from the code.

## Words

${wordTable()}

## The command

Type \`opencode-supervise subagent <verb>\`. An ID can be any unique start or end of one. On an error, the command exits with 1.

${commandTables()}

## Tools

These are the descriptions that the parent's model reads. [How the tools behave](parent.md#how-the-tools-behave) says more.

${await toolSections(lab)}

## The status record

The tools, the command and the RPC all describe a subagent with this record.

${fieldTable("Status")}

An \`ending\` has these fields:

${fieldTable("Ending")}

## RPC methods

${methodTable()}

Pass a page's \`cursor\` to get the next, older one. An error has a \`message\` for a person, and one of these types:
${errorTypes()}. [The schemas](../packages/api/src/subagent.ts) describe each result.

## RPC events

${eventTable()}

A tree's summary has these fields:

${fieldTable("Tree")}
`

/** The pages that are generated in whole or in part, as they should be, by their absolute paths. */
export async function generate(lab: Lab) {
  const settings = join(project, "docs", "settings.md")
  const generated = /(?<=<!-- generated -->).*(?=<!-- \/generated -->)/s
  const withTable = (path: string, table: string) => ({
    path,
    text: readFileSync(path, "utf8").replace(generated, () => `\n\n${table}\n\n`),
  })
  const pages = [
    { path: join(project, "docs", "reference.md"), text: await reference(lab) },
    withTable(settings, settingTable()),
    withTable(join(project, "docs", "stock.md"), powerTable()),
  ]
  const options = { ...(await resolveConfig(settings)), parser: "markdown" }
  return Promise.all(pages.map(async ({ path, text }) => ({ path, text: await format(text, options) })))
}
