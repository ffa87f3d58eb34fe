export const useData = () => ({ session: new Map<string, { title: string }>() })

const genericToolSummary = (tool: string) => tool.toUpperCase()

export function GenericTool(props: { tool: string; input: unknown }) {
  return <text>{genericToolSummary(props.tool)}</text>
}
