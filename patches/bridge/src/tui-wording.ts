import { presentAsk, type Presentation } from "#view/own-ask"
import type { Request } from "#view/ask"
import { summarizeCall, type Call, type Sessions } from "#tui/subagents/call"

// This is separate from tui-sidebar.ts, because the chunk that words an ask is also loaded where nothing is rendered.

export const ask =
  (stock: (request: Request, formatPath?: unknown) => Presentation) => (request: Request, formatPath?: unknown) =>
    presentAsk(request) ?? stock(request, formatPath)

export const toolLine = (
  stock: string,
  host: { readonly props: Call; readonly useData: () => { session: Sessions } },
) => summarizeCall(host.props, host.useData().session) ?? stock
