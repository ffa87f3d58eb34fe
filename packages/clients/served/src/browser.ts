import { Effect, Option } from "effect"
import { HttpServerRequest } from "effect/http"

/** Whether this fiber answers the web client or the desktop app. */
export const inBrowser: Effect.Effect<boolean> = Effect.map(
  Effect.serviceOption(HttpServerRequest.HttpServerRequest),
  Option.exists((request) => request.headers["user-agent"]?.startsWith("Mozilla/") === true),
)
