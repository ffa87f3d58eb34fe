import { Effect } from "effect"
import { withPage, type App } from "#page/routes"

/** opencode's function gives what puts the web client round the API. */
export const webUI =
  <Input extends unknown[], E, R>(theirs: (...input: Input) => Effect.Effect<(api: App) => App, E, R>) =>
  (...input: Input) =>
    Effect.map(theirs(...input), (withWebClient) => (api: App) => withPage(withWebClient(api)))
