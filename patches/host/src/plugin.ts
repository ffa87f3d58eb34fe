import type { SessionApi } from "@opencode/client/effect/api"
import type { EffectContext } from "#api/plugin"

/** What a plugin gets once it has the session calls of our patches. 2.2.5 has `list`, but no package has its type. */
export type Context = EffectContext & { readonly session: Pick<SessionApi<unknown>, "list"> }
