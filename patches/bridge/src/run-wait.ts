import type { Endpoint } from "#cli/main"
import { run, type Input } from "#cli/run/run"
import { command } from "./stock/command"
import { runFlags } from "./subagent-command"

interface Host {
  readonly input: { readonly server: { readonly endpoint: Endpoint } }
}

export const prompt = (theirs: (input: Input) => Promise<void>, host: Host) => (input: Input) =>
  run(theirs, input, { wait: runFlags.wait, owned: host.input.server.endpoint.pid !== undefined, command: command() })
