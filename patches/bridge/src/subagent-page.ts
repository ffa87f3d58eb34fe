import { Effect } from "effect"
import { HttpServerRequest, HttpServerResponse } from "effect/http"
import { withPage, type App } from "#page/routes"
import { BUILD_HEADER, revision } from "./stock/version"

const withBuild = (api: App): App =>
  Effect.flatMap(HttpServerRequest.HttpServerRequest, ({ url }) =>
    url === "/api/info" ? Effect.map(api, HttpServerResponse.setHeader(BUILD_HEADER, String(revision))) : api,
  )

/** opencode's function gives what puts the web client round the API. */
export const webUI =
  <Input extends unknown[], E, R>(theirs: (...input: Input) => Effect.Effect<(api: App) => App, E, R>) =>
  (...input: Input) =>
    Effect.map(theirs(...input), (withWebClient) => (api: App) => withPage(withWebClient(withBuild(api))))
