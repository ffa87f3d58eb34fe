export function permissionPresentation(source: { action: string; resources: readonly unknown[] }) {
  return { icon: "?", title: source.action, lines: source.resources.map(String) }
}
