import type { SessionApi } from "@opencode/client/promise/api"

export type SessionDomain = Pick<SessionApi, "get" | "switchAgent"> & { readonly hook: "nothing" }
