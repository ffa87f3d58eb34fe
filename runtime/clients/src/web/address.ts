const server = btoa(location.origin).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")

const SESSIONS = `/server/${server}/session/`

export const pathOf = (sessionID: string) => SESSIONS + sessionID

/** The session at a path of the web client, unless it is one of another server. */
export const sessionAt = (path: string) =>
  path.startsWith(SESSIONS) ? /^\w+$/.exec(path.slice(SESSIONS.length))?.[0] : undefined
