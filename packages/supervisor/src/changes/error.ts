import { Data, Effect } from "effect"

/** No file was changed. The message says why, and names the next step. */
export class ChangesError extends Data.TaggedError("ChangesError")<{ readonly message: string }> {}

/** For work on files and with git, which can fail for reasons that are the machine's. */
export const attempt = <T>(work: () => Promise<T>): Effect.Effect<T, ChangesError> =>
  Effect.tryPromise({
    try: work,
    catch: (error) => new ChangesError({ message: error instanceof Error ? error.message : String(error) }),
  })
