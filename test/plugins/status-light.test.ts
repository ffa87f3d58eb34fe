import { spawn } from "node:child_process"
import { once } from "node:events"
import { createServer } from "node:http"
import { expect, onTestFinished, test } from "vitest"
import { project } from "#build/binary"
import { stock } from "#lab/binary"
import { scratch } from "../command"

const home = scratch()

test("the status light sends a password that is not ASCII as UTF-8, as the page does", async () => {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  // The official binary doubles as a Bun.
  const env = { BUN_BE_BUN: "1", HOME: home, OPENCODE_PASSWORD: "Größe" }
  const args = ["docs/examples/status-light.ts", `http://127.0.0.1:${server.address().port}`, "ses_1"]
  const light = spawn(stock(), args, { cwd: project, env, stdio: "ignore" })
  onTestFinished(() => {
    light.kill()
    server.close()
  })

  const [request] = await once(server, "request")
  expect(Buffer.from(request.headers.authorization.replace("Basic ", ""), "base64").toString()).toBe("opencode:Größe")
})
