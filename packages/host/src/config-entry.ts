interface Settable {
  readonly settings?: Readonly<Record<string, unknown>>
}

interface Model extends Settable {
  readonly variants?: ReadonlyArray<Settable & { readonly id: string }>
}

interface Info {
  readonly providers?: Readonly<Record<string, Settable & { readonly models?: Readonly<Record<string, Model>> }>>
  readonly tool_output?: { readonly max_bytes?: number; readonly max_lines?: number }
  readonly experimental?: {
    readonly subagent_depth?: number
    readonly subagent_stall_timeout?: unknown
    readonly subagent_supervision?: unknown
  }
}

export type Entry = { readonly type: "document"; readonly info: Info } | { readonly type: "directory" }
