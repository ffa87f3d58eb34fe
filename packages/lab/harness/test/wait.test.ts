import { expect, test } from "vitest"
import { Waits } from "#lab/wait"

test("closing a lab's waits ends those that poll, which would keep the process alive", () => {
  const waits = new Waits(60_000, () => "")
  const signals = []
  void waits.for("something", (signal) => new Promise(() => signals.push(signal)))
  waits.close()
  expect(signals.map((signal) => signal.aborted)).toEqual([true])
})
