import { spawn } from "node:child_process"
import { readFileSync } from "node:fs"
import { expect, onTestFinished, test, vi } from "vitest"
import { sharedStopwatch } from "#bench/slices"

function lab() {
  const server = spawn("sleep", ["600"])
  onTestFinished(() => void server.kill("SIGKILL"))
  return { server }
}

const paused = ({ server }) => readFileSync(`/proc/${server.pid}/stat`, "utf8").includes(") T ")
const until = (labs, states) => vi.waitFor(() => expect(labs.map(paused)).toEqual(states), { timeout: 30_000 })

test.skipIf(process.platform !== "linux")(
  "a server works only while the other is paused, and both go on afterwards",
  async () => {
    const [labs, stopwatch] = [[lab(), lab()], sharedStopwatch(2)]
    await Promise.all([
      stopwatch(labs[0], () => until(labs, [false, true])),
      stopwatch(labs[1], () => until(labs, [true, false])),
    ])
    await until(labs, [false, false])
  },
)

test.skipIf(process.platform !== "linux")(
  "work that fails ends the round for all, and leaves no server paused",
  async () => {
    const [labs, stopwatch] = [[lab(), lab()], sharedStopwatch(2)]
    const ends = await Promise.allSettled([
      stopwatch(labs[0], () => Promise.reject(new Error("No answer"))),
      stopwatch(labs[1], async () => {}),
    ])
    expect(ends.map(({ reason }) => reason?.message)).toEqual(["No answer", "No answer"])
    await until(labs, [false, false])
  },
)
