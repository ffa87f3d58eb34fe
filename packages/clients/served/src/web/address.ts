import { webClient } from "#page/address"

const SESSIONS = webClient("")

/** The session at a path of the web client, unless it is one of another server. */
export const sessionAt = (path: string) =>
  path.startsWith(SESSIONS) ? /^\w+$/.exec(path.slice(SESSIONS.length))?.[0] : undefined
