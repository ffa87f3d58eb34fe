import type { Lab } from "#lab/lab"
import { code } from "./markdown"

interface Tool {
  name: string
  description: string
  parameters: { properties: Record<string, { description?: string }>; required?: string[] }
}

/** The supervision tools, as the binary offers them to a root's model. */
async function offered(lab: Lab): Promise<Tool[]> {
  const root = await lab.root()
  const step = root.step()
  await root.prompt("Hello.")
  const { request } = (await step).text("Hello.").end()
  const tools: Tool[] = request.body.tools.map((tool: { function: Tool }) => tool.function)
  return tools.filter(({ name }) => /^(session|subagent)_/.test(name))
}

/** A section for each tool. An argument that means the same in several tools is described once, at the end. */
export async function toolSections(lab: Lab) {
  const tools = await offered(lab)
  const described = ({ parameters }: Tool) =>
    Object.entries(parameters.properties).flatMap(([name, { description }]) =>
      description ? [`- ${code(name)}: ${description}`] : [],
    )
  const lines = tools.flatMap(described)
  const shared = new Set(lines.filter((line, index) => lines.indexOf(line) < index))
  const sections = tools.flatMap((tool) => {
    const { properties, required = [] } = tool.parameters
    const names = Object.keys(properties).map((name) => (required.includes(name) ? name : `${name}?`))
    const own = described(tool).filter((line) => !shared.has(line))
    return [`### ${code(`${tool.name}(${names.join(", ")})`)}`, tool.description, own.join("\n")]
  })
  return [...sections, "### Shared arguments", [...shared].join("\n")].join("\n\n")
}
