export const registry = {
  older: "A flag that was there.",
} as const satisfies Record<string, string>
