import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { hung } from "../sessions"

const lab = await sharedLab()
const rpc = (method, input) => lab.http.rpc("subagent", method, input)

const act = {
  send: (child) => rpc("send", { sessionID: child.id, prompt: "Go on.", by: "user" }),
  fork: (child) => rpc("fork", { sessionID: child.id, prompt: "Go on.", by: "user" }),
  cancel: (child) => rpc("cancel", { sessionIDs: [child.id], by: "user" }),
  remove: (child) => rpc("remove", { sessionIDs: [child.id], by: "user" }),
}
const SAID = {
  send: /Went on\..*user.*Go on\./s,
  fork: /Went on\..*user.*fork/s,
  cancel: /state="cancelled".*the user/is,
  remove: /user.*(delet|remov)/,
}

const cases = []
for (const method of Object.keys(act))
  for (const background of [true, false]) {
    const root = await lab.root()
    cases.push({ method, background, root, child: await hung(root, { background }) })
  }
await lab.server.kill()
await lab.restart()

test.each(cases)(
  "$method of a child that a crash cut off (background: $background) reaches its parent once",
  async ({ method, root, child }) => {
    expect((await child.record()).state).toBe("claimed")
    const { sessionID } = await act[method](child)
    if (sessionID) await lab.session(sessionID).finish("Went on.")
    await root.notice()
    await root.rested()
    expect((await root.notices()).map((notice) => notice.text)).toEqual([expect.stringMatching(SAID[method])])
  },
)
