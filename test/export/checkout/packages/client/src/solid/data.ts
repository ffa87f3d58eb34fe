import type { SessionEvent } from "@opencode/schema/session-event"

type Sessions = { session: { sync: (sessionID: string) => Promise<void> } }

export function follow(result: Sessions, refresh: (load: () => Promise<void>) => void) {
  function handleEvent(event: typeof SessionEvent.Created.Type | typeof SessionEvent.Forked.Type) {
    switch (event.type) {
      case "session.created":
        return refresh(() => result.session.sync(event.data.sessionID))
    }
  }
  return handleEvent
}
