import { spawn } from "node:child_process"
import { once } from "node:events"
import { copyFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { digest, produce } from "#patcher/output"

function place() {
  const folder = mkdtempSync(join(tmpdir(), "out put-"))
  onTestFinished(() => rmSync(folder, { recursive: true }))
  return join(folder, "program")
}

const quiet = () => {}
const writing = (contents) => async (work) => {
  writeFileSync(join(work, "new"), contents)
  return join(work, "new")
}
const leftovers = (out) => readdirSync(join(dirname(out), ".program.build")).filter((name) => name !== "stamp")

test("an output is made again only when its inputs or the file itself have changed", async () => {
  const out = place()
  const made = (inputs) => produce(out, inputs, quiet, writing(inputs))
  expect([await made("a"), await made("a"), await made("b")]).toEqual([true, false, true])
  writeFileSync(out, "damaged")
  expect(await made("b")).toBe(true)
  expect(readFileSync(out, "utf8")).toBe("b")
})

test("a digest changes with a file's contents and with its name", () => {
  const folder = dirname(place())
  const digests = [
    ["a", "1"],
    ["a", "2"],
    ["b", "2"],
    ["b", "2"],
  ].map(([name, contents]) => {
    writeFileSync(join(folder, name), contents)
    const result = digest(folder, ["."])
    rmSync(join(folder, name))
    return result
  })
  expect(new Set(digests).size).toBe(3)
})

test("a failed build leaves the last good output and nothing else", async () => {
  const out = place()
  await produce(out, "a", quiet, writing("good"))
  const failing = (work) => writing("half")(work).then(() => Promise.reject(new Error("no space")))
  await expect(produce(out, "b", quiet, failing)).rejects.toThrow("no space")
  expect([readFileSync(out, "utf8"), leftovers(out)]).toEqual(["good", []])
})

test("of two builds at once, one waits and then has nothing to do", async () => {
  const out = place()
  const waiting = new EventTarget()
  // The second can start to wait before the first has begun to make.
  const waited = once(waiting, "wait")
  const make = (work) => waited.then(() => writing("made")(work))
  const both = [1, 2].map(() => produce(out, "a", () => waiting.dispatchEvent(new Event("wait")), make))
  expect((await Promise.all(both)).toSorted()).toEqual([false, true])
})

test("a killed build leaves the last good output, and the next one neither waits for it nor keeps its files", async () => {
  const out = place()
  await produce(out, "a", quiet, writing("good"))
  const script = `const { produce } = await import("#patcher/output")
    await produce(process.argv[1], "b", () => {}, () => new Promise(() => setInterval(() => console.log("busy"), 10)))`
  const build = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script, out])
  onTestFinished(() => void build.kill("SIGKILL"))
  await once(build.stdout, "data")
  build.kill("SIGKILL")
  await once(build, "exit")
  expect(readFileSync(out, "utf8")).toBe("good")

  await produce(out, "b", expect.unreachable, writing("next"))
  expect([readFileSync(out, "utf8"), leftovers(out)]).toEqual(["next", []])
})

test("an output that is running can be replaced, and goes on running", async () => {
  const out = place()
  copyFileSync(process.execPath, out)
  const running = spawn(out, ["-e", "console.log('up'); process.stdin.pipe(process.stdout)"])
  onTestFinished(() => void running.kill())
  await once(running.stdout, "data")

  await produce(out, "a", quiet, writing("new"))
  running.stdin.write("still here")
  expect(String(await once(running.stdout, "data"))).toBe("still here")
  expect(readFileSync(out, "utf8")).toBe("new")
})

test("a folder is never replaced", async () => {
  await expect(produce(dirname(place()), "a", quiet, writing("new"))).rejects.toThrow("not a regular file")
})
