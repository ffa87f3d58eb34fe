interface Info {
  readonly providers?: Readonly<Record<string, { readonly settings?: Readonly<Record<string, unknown>> }>>
  readonly experimental?: {
    readonly subagent_depth?: number
    readonly subagent_stall_timeout?: unknown
    readonly subagent_supervision?: unknown
  }
}

export type Entry = { readonly type: "document"; readonly info: Info } | { readonly type: "directory" }
