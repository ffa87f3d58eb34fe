/** A failure whose message is written for the user: scripts print it without a stack trace. */
export class BuildError extends Error {
  override name = "BuildError"
}

export function messageOf(error: unknown) {
  return error instanceof Error ? error.message : String(error)
}
