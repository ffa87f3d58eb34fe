import { describe, expect, test } from "vitest"
import { Subagent } from "#api/subagent"
import { nesting } from "#lab/config"
import { sharedLab } from "#lab/vitest"
import { startFile } from "#lab/writing"
import { hung } from "../sessions"
import { packageFiles } from "./package"
import { flavours, probe, probeFiles } from "./probe"

const lab = await sharedLab({ config: nesting, files: { ...packageFiles, ...probeFiles } })
await Promise.all(flavours.map((flavour) => probe(lab, flavour).seen()))

async function writing(root) {
  const child = await hung(root)
  startFile(child.hanging.text("Half a thought."), "audit.md").lines(["Item 1", "Item 12"])
  const recovered = () => lab.http.rpc("subagent", "recover", { sessionID: child.id })
  await lab.poll("the draft", async () => (await recovered()).parts.at(-1)?.content.includes("Item 12\n"))
  return child
}

describe.each(flavours)("a plugin in the %s flavour", (flavour) => {
  const plugin = probe(lab, flavour)

  test("can call every method of the RPC", async () => {
    const called = new Set()
    const rpc = (method, input) => (called.add(method), plugin.call(`rpc.${method}`, input))
    const root = await lab.root()
    const child = await writing(root)
    const sessionID = child.id

    expect((await rpc("snapshot", { sessionID })).sessions).toMatchObject([{ sessionID }])
    expect((await rpc("trees", {})).trees[0].sessionID).toBe(root.id)
    expect((await rpc("find", { id: sessionID.slice(-8) })).sessions).toMatchObject([{ sessionID }])
    expect(JSON.stringify(await rpc("messages", { sessionID }))).toContain("Item 12")
    expect((await rpc("timeline", { sessionID })).entries[0].kind).toBe("subagent_run")
    expect((await rpc("recover", { sessionID })).parts.at(-1).content).toBe("Item 1\nItem 12\n")
    expect(await rpc("send", { sessionID, prompt: "Hurry.", delivery: "queue" })).toMatchObject({ delivery: "queue" })
    const copy = await rpc("fork", { sessionID, prompt: "Finish." })
    expect((await rpc("cancel", { sessionIDs: [sessionID] })).stopped.sessions).toEqual([sessionID])
    expect((await child.record()).ending).toEqual({ reason: "cancelled", by: "plugin" })
    expect(await rpc("dismiss", { sessionIDs: [sessionID] })).toEqual({})
    expect(await rpc("unattended", { sessionID: root.id })).toEqual({})
    expect(await rpc("retry", { sessionID })).toMatchObject({ sessionID })
    const file = `${flavour}.md`
    await child.call("write", { path: file, content: "All of it." })
    const asked = child.call("ask_parent", { question: "More?" })
    await child.reaches("waiting")
    expect(await rpc("answer", { sessionID, decision: "reject" })).toEqual({ kind: "question", summary: "More?" })
    await asked
    await child.finish()
    expect((await rpc("changes", { sessionID })).files).toMatchObject([{ path: file }])
    await rpc("undo", { sessionID })
    expect(lab.sandbox.read(file)).toBeUndefined()
    await rpc("apply", { sessionID })
    expect(lab.sandbox.read(file)).toBe("All of it.")
    expect((await rpc("remove", { sessionIDs: [copy.sessionID] })).removed).toEqual([copy.sessionID])
    expect(await plugin.attempt("rpc.recover", { sessionID: "ses_none" })).toMatchObject({ error: "not_found" })
    expect([...called].toSorted()).toEqual(Object.keys(Subagent.Rpc.methods).toSorted())
  })

  test("forks a child with its draft, and the result of the prompted copy wakes the parent", async () => {
    const root = await lab.root()
    const child = await writing(root)
    const copy = lab.session((await plugin.call("fork", { sessionID: child.id, parentID: root.id })).id)
    expect(await copy.record()).toMatchObject({ state: "idle" })
    await plugin.call("prompt", { sessionID: copy.id, text: "Finish it." })
    expect((await copy.finish("All of it.")).request.text).toMatch(/Half a thought[^]*Item 12[^]*Finish it/)
    await lab.until("the parent to read it", async () => (await root.notices(copy))[0]?.delivered)
    expect(await root.notices()).toMatchObject([{ state: "completed", text: expect.stringContaining("All of it.") }])
    await root.remove()
  })

  test("is named as the one who interrupted a child, and the grandchild that it waited for", async () => {
    const root = await lab.root()
    const child = await root.spawn({ agent: "manager", background: true })
    const grandchild = await hung(child, { background: false })
    expect(await plugin.call("interrupt", { sessionID: child.id })).toEqual({ interrupted: true })
    for (const each of [child, grandchild])
      expect((await each.reaches("idle")).ending).toEqual({ reason: "cancelled", by: "plugin" })
    expect((await root.notice(child)).state).toBe("cancelled")

    await child.prompt("Once more.")
    await child.step()
    await child.interrupt()
    await child.idle()
    expect((await child.record()).ending).toEqual({ reason: "cancelled", by: "user" })
  })
})
