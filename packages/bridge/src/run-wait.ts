import type { Endpoint } from "#cli/main"
import { run, type Input } from "#cli/run/run"
import { command } from "./stock/command"

interface Host {
  readonly input: { readonly wait?: boolean; readonly server: { readonly endpoint: Endpoint } }
}

export const prompt = (theirs: (input: Input) => Promise<void>, host: Host) => (input: Input) =>
  run(theirs, input, {
    wait: host.input.wait,
    owned: host.input.server.endpoint.pid !== undefined,
    command: command(),
  })

export const idle = (theirs: Promise<unknown>, host: { readonly input: Input }) =>
  host.input.outlast?.(theirs) ?? theirs
