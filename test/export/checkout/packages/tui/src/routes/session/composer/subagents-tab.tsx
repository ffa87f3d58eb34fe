export function SubagentsTab(entry: { sessionID: string; busy: boolean }) {
  if (entry.busy) return "Running"
  return "Resting"
}
