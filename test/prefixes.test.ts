import { join } from "node:path"
import { afterAll, expect, test } from "vitest"
import { ensureBuild } from "#build/binary"
import { built } from "#lab/binary"
import { ownLab } from "#lab/vitest"
import { readRelease } from "#patcher/release"
import { series } from "#build/patches/series"
import { scratch } from "./command"

const out = join(scratch(), "opencode")

let release
const read = (path) => (release ??= readRelease(path))
afterAll(() => void (release = undefined))

const probe = `import { writeFileSync } from "node:fs"
export default {
  id: "probe",
  setup: async (ctx) => writeFileSync(ctx.location.directory + "/active", JSON.stringify((await ctx.session.active?.()) ?? null)),
}`

/** Whether a binary shows what each patch adds, after a child has failed a call and answered. */
const signs = {
  "plugin-session": ({ lab }) => JSON.parse(lab.sandbox.read("active")) !== null,
  "event-lineage": ({ child }) => child.events().some((event) => event.metadata?.lineage),
  "subagent-state": ({ lab, root }) =>
    lab.http.rpc("subagent", "snapshot", { sessionID: root.id }).then(
      (snapshot) => snapshot.sessions[0].outcome === "succeeded",
      () => false,
    ),
  "supervise-tools": async ({ root, child }) =>
    (await root.call("session_messages", { sessionID: child.id })).text.includes("All done."),
  "subagent-notices": ({ notice }) => notice.text.includes("read"),
}

// The patches without a sign change nothing in this run, so the whole series stands for the last prefix that has one.
const names = series.map((patch) => patch.name).filter((name) => name in signs)
test.each(names)(
  "the series up to %s builds a binary that runs a subagent, with just those patches at work",
  async (upto) => {
    const binary = upto === names.at(-1) ? built() : await ensureBuild({ upto, out, read, fast: true, log() {} })
    const lab = await ownLab({ binary, files: { ".opencode/plugins/probe.js": probe } })
    const root = await lab.root()
    const child = await root.spawn({ background: true })
    await child.call("read", { path: "missing.txt" })
    await child.finish("All done.")
    const notice = await root.notice(child)
    await root.idle()
    expect(notice).toMatchObject({ state: "completed", text: expect.stringContaining("All done.") })

    const working = []
    for (const name of names) if (await signs[name]({ lab, root, child, notice })) working.push(name)
    expect(working).toEqual(names.slice(0, names.indexOf(upto) + 1))
    if (working.includes("subagent-state"))
      await lab.poll("the tree to come to rest", async () => (await root.snapshot()).tree.state === "idle")
    expect(lab.sandbox.log()).not.toMatch(/session observer failed|Service not found/)
  },
  300_000,
)
