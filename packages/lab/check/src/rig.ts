import { Model } from "#lab/model"
import { endpoints } from "#lab/protocols"
import { Sandbox } from "#lab/sandbox"
import { Server } from "#lab/server"
import type { Session } from "#lab/session"
import { Waits } from "#lab/wait"
import { erase } from "./erase"

export const WRITER = "provider-check-writer"
const PARENT = "provider-check-parent"

const rule = (action: string, effect: string) => ({ action, resource: "*", effect })

/** The parent is scripted, so that it costs nothing. The child may only ask to write, and nobody answers it. */
const settings = (origin: string) => ({
  providers: {
    [PARENT]: {
      package: endpoints.chat.provider.package,
      settings: { baseURL: origin + endpoints.chat.provider.base, apiKey: "none" },
      models: { scripted: {} },
    },
  },
  agents: {
    [PARENT]: { mode: "primary", permissions: [rule("*", "allow")] },
    [WRITER]: { mode: "subagent", description: "Writes a file", permissions: [rule("*", "deny"), rule("edit", "ask")] },
  },
})

/** An empty project, but the user's own home and environment: their credentials are in those. */
class Scratch extends Sandbox {
  override env({ env }: { env?: Record<string, string> }) {
    return { ...process.env, PWD: this.project, OPENCODE_PASSWORD: this.password, ...env }
  }
}

/** Gives `body` a root on a private server, and deletes its sessions however the process ends. */
export async function withRoot<T>(options: { binary: string; config?: string }, body: (root: Session) => Promise<T>) {
  const { binary } = options
  const sandbox = new Scratch()
  const waits = new Waits(120_000, () => "")
  const model = new Model(waits, async () => {}, false)
  const launch = { binary, config: {}, env: options.config ? { OPENCODE_CONFIG: options.config } : undefined }
  const server = new Server({ sandbox, model, waits }, launch)
  try {
    sandbox.write("opencode.json", JSON.stringify(settings(await model.listen())))
    await server.start()
    const root = await server.root({
      title: "Provider check",
      agent: PARENT,
      model: { providerID: PARENT, id: "scripted" },
    })
    const remove = () => erase(binary, sandbox, server.url, root.id)
    // On Ctrl-C this must come before the sandbox's own listener, which kills the server.
    process.prependOnceListener("exit", remove)
    return await body(root).finally(() => {
      process.off("exit", remove)
      remove()
    })
  } finally {
    await server.stop()
    waits.close()
    model.close()
    sandbox.destroy()
  }
}
