import { readFileSync } from "node:fs"
import type { Settings } from "./fault-plugin"
import type { Lab } from "./lab"
import { connect } from "./store"

/** The lab's `files` that `Faults` needs. */
export const faultFiles = {
  "~/.config/opencode/plugins/lab-faults.ts": readFileSync(new URL("fault-plugin.ts", import.meta.url), "utf8"),
}

export interface Fault {
  /** Waits until the store has failed the server this many times since the fault began. */
  bitten(times?: number): Promise<unknown>
  mend(): Promise<void>
}

/** Makes the machine under the lab's first server go wrong. */
export class Faults {
  private triggers = 0

  constructor(private readonly lab: Lab) {}

  /** The message of each statement that has failed in a server so far. */
  failures() {
    return this.lab.sandbox.read("~/store-failures")?.trimEnd().split("\n") ?? []
  }

  /** Another process takes the write lock. Each write then blocks the whole server for `waitMs`, and fails. */
  async lock(waitMs = 5_000) {
    await this.set({ lockWaitMs: waitMs })
    return this.hold("begin immediate", "rollback")
  }

  /** Writes to a table fail with "the disk is full". `when` is an SQL condition on the row `new`. */
  refuseWrites(table: string, when = "true") {
    const triggers = ["insert", "update"].map((event) => ({ event, name: `fault_${++this.triggers}` }))
    const raise = "begin select raise(abort, 'the disk is full'); end"
    return this.hold(
      triggers.map(({ event, name }) => `create trigger ${name} before ${event} on ${table} when ${when} ${raise}`),
      triggers.map(({ name }) => `drop trigger ${name}`),
    )
  }

  /** A table can be neither read nor written. */
  hide(table: string) {
    return this.hold(`alter table ${table} rename to hidden_${table}`, `alter table hidden_${table} rename to ${table}`)
  }

  /** Reads fail with "disk I/O error" for `ms`: from now on, or from the moment when the run of a session ends. */
  async failReads(ms: number, afterRunOf?: { id: string }): Promise<Pick<Fault, "bitten">> {
    const bitten = this.counter()
    await this.set({ unreadable: { ms, afterRunOf: afterRunOf?.id } })
    return { bitten }
  }

  /** Sets the server's wall clock this far from the true time, until it restarts. Its timers are not affected. */
  shiftClock(ms: number) {
    return this.set({ clockMs: ms })
  }

  /** Stops the server's process while `meanwhile` runs, as a machine that sleeps does. */
  async suspend(meanwhile: () => Promise<unknown>) {
    const { pid } = this.lab.server
    if (!pid) throw new Error("The server does not run, so it cannot be suspended")
    process.kill(pid, "SIGSTOP")
    await meanwhile().finally(() => process.kill(pid, "SIGCONT"))
  }

  private async set(settings: Settings) {
    await this.lab.http.rpc("faults", "set", settings)
  }

  private counter(): Fault["bitten"] {
    const before = this.failures().length
    return (times = 1) =>
      this.lab.poll(`the store to fail ${times} times`, () => this.failures().length >= before + times, 20)
  }

  private async hold(cause: string | string[], cure: string | string[]): Promise<Fault> {
    const bitten = this.counter()
    const store = connect(this.lab)
    for (const statement of [cause].flat()) await store.run(statement)
    const mend = async () => {
      for (const statement of [cure].flat()) await store.run(statement)
      store.close()
    }
    return { bitten, mend }
  }
}
