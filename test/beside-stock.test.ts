import { describe, expect, onTestFinished, test, vi } from "vitest"
import { built, stock } from "#lab/binary"
import { rules } from "#lab/config"
import { sql } from "#lab/store"
import { KEYS, Terminal } from "#lab/terminal"
import { ownLab } from "#lab/vitest"
import { launched } from "./people/run"
import { hung } from "./sessions"
import { configure } from "./tui/shared"

vi.setConfig({ testTimeout: 240_000 })

const ours = { binary: built() }
const theirs = { binary: stock() }

function open(lab, args, options) {
  configure(lab)
  const terminal = new Terminal(lab, args, options)
  onTestFinished(() => terminal.close())
  return terminal
}

const registered = (lab, file = "service.json") => JSON.parse(lab.sandbox.read(`~/.local/state/opencode/${file}`))

describe("beside stock opencode of the same release", () => {
  test("stock's TUI joins our service, and a child's command and another's ask go on", async () => {
    const lab = await ownLab({ ...ours, service: true, config: rules("ask", "edit") })
    const root = await lab.root({ title: "The root" })
    const [worker, asker] = [await root.spawn({ background: true }), await root.spawn({ background: true })]
    const command = worker.call("shell", {
      command: "touch begun; until [ -e go ]; do sleep 0.05; done; echo survived",
    })
    await lab.poll("the command to begin", () => lab.sandbox.read("begun") !== undefined)
    const written = asker.call("write", { path: "report.md", content: "Found it." })
    await asker.ask()

    const tui = open(lab, ["-s", root.id], theirs)
    await tui.shows("Allow once")
    expect(registered(lab).pid).toBe(lab.server.pid)
    tui.type(KEYS.enter)
    await written
    expect(lab.sandbox.read("report.md")).toBe("Found it.")
    lab.sandbox.write("go", "")
    expect((await command).text).toContain("survived")
  })

  test("run warns when it uses stock's service, and the command that it names ends that", async () => {
    const lab = await ownLab({ ...theirs, service: true })
    const warned = await lab.run(["run", "Hello"], ours)
    expect(warned.stdout).toContain("Noted.")
    expect(warned.stderr).toMatch(/Warning.*stock opencode 2\.\d+\.\d+/)
    expect(warned.stderr).toContain(`${ours.binary} service restart`)
    expect(registered(lab).pid).toBe(lab.server.pid)

    expect((await lab.run(["service", "restart"], ours)).code).toBe(0)
    const quiet = await lab.run(["run", "Hello"], ours)
    expect(quiet.stdout).toContain("Noted.")
    expect(quiet.stderr).not.toContain("Warning")
  })

  test("our TUI replaces stock's service, and then leaves ours alone", async () => {
    const lab = await ownLab({ ...theirs, service: true })
    const root = await lab.root({ title: "The root" })
    await open(lab, ["-s", root.id], ours).shows("The root")
    expect(await lab.run(["subagent", "list"], ours)).toMatchObject({ code: 0 })
    const { pid } = registered(lab)
    expect(pid).not.toBe(lab.server.pid)

    await open(lab, ["-s", root.id], ours).shows("The root")
    expect(registered(lab).pid).toBe(pid)
  })

  test("when stock's service takes the place of ours, our TUI says so, and its command continues the child", async () => {
    const lab = await ownLab({ ...ours, service: true })
    const root = await lab.root({ title: "The root" })
    const child = await hung(root, { description: "Audit" })
    const tui = open(lab, ["-s", root.id], ours)
    await tui.shows("Audit", "sidebar")

    // The TUI would start our service again as soon as it goes, so it sleeps until stock's is there.
    const { pid } = lab.sandbox.processes().find((each) => each.command.includes(`-s ${root.id}`))
    process.kill(pid, "SIGSTOP")
    await lab.run(["service", "restart"], theirs).finally(() => process.kill(pid, "SIGCONT"))
    await tui.shows(/service\s+restart/)

    const stocks = registered(lab).pid
    lab.model.respond((step) => {
      if (registered(lab).pid !== stocks) step.text("Found it.").end()
    }, child.id)
    await lab.run(["service", "restart"], ours)
    await lab.model.requests.until(() => root.requests().some((request) => request.news.includes("Found it.")))
    await tui.hides(/service\s+restart/)
    await tui.shows("✓ Audit", "sidebar")
  })

  test.each([
    ["the TUI", []],
    ["mini", ["mini"]],
  ])("%s names our command as it exits", async (_, args) => {
    const lab = await ownLab(ours)
    const root = await lab.root({ title: "The root" })
    await root.prompt("Hello.")
    await root.idle()
    const terminal = open(lab, [...args, "--server", lab.server.url, "-s", root.id], { ...ours, cols: 200 })
    await terminal.shows("Noted.")
    terminal.type("/exit")
    await terminal.shows("/exit")
    terminal.type(KEYS.enter)
    await terminal.shows(
      ["Continue", ours.binary, ...args, "-s", root.id].reduce((a, b) => new RegExp(`${a.source ?? a} +${b}`)),
    )
  })
})

describe("beside a newer opencode", () => {
  const OWN_STORE = "~/.local/share/opencode/opencode-supervise.db"
  const NEWER = "20990101000000_future"

  /** Stock's service runs on a store with a session, and with a migration that this build does not know. */
  async function newer() {
    const lab = await ownLab({ ...ours, serve: false })
    // Our own service, too, must not take the port that the user's has.
    lab.sandbox.write("~/.config/opencode/service-supervise.json", lab.sandbox.read("~/.config/opencode/service.json"))
    await lab.serve({ ...theirs, service: true })
    const root = await lab.root({ title: "Of the newer opencode" })
    sql(lab, `INSERT INTO migration VALUES ('${NEWER}', 0)`)
    return { lab, root }
  }

  test("it starts on a store and a service of its own, says so once, and a second terminal reaches its child", async () => {
    const { lab, root } = await newer()
    const sessions = sql(lab, "SELECT * FROM session_v2")

    const run = await launched(lab, [], { where: [] })
    const cancelled = await lab.run(["subagent", "cancel", run.childID])
    expect(cancelled).toMatchObject({ code: 0, stderr: "" })
    await run.answer("It was stopped.")
    const { code, stderr } = await run.result()
    expect(code).toBe(0)
    expect(stderr.split(lab.sandbox.path(OWN_STORE))).toHaveLength(2)
    expect(stderr).toContain("plugin")

    expect(registered(lab).pid).toBe(lab.server.pid)
    expect(sql(lab, "SELECT * FROM session_v2")).toEqual(sessions)
    expect((await root.info()).title).toBe("Of the newer opencode")

    // It is as if this build had caught up with that release.
    sql(lab, `DELETE FROM migration WHERE id = '${NEWER}'`)
    expect((await lab.run(["session", "list"])).stdout).toContain(run.rootID)
  })

  test("the TUI says so too, and leaves the newer opencode's service alone", async () => {
    const { lab } = await newer()
    const tui = open(lab, [], ours)
    await tui.shows("Ask anything")
    await tui.shows("plugin")
    expect(registered(lab, "service-supervise.json").pid).not.toBe(lab.server.pid)
    expect(registered(lab).pid).toBe(lab.server.pid)
  })

  test("the commands that it names bring a login along", async () => {
    const { lab } = await newer()
    const login = { integrationID: "openai", label: "Work", value: { type: "key", key: "not-a-real-key" } }
    await lab.http.post("/credential", login)
    lab.sandbox.write("logins.json", (await lab.run(["auth", "export"], theirs)).stdout)
    expect((await lab.run(["auth", "export"])).stdout).not.toContain(login.value.key)
    expect(await lab.run(["auth", "import", "logins.json"])).toMatchObject({ code: 0 })
    expect((await lab.run(["auth", "export"])).stdout).toContain(login.value.key)
  })

  test("a newer store that the user names is refused and left as it is, unless the check is off", async () => {
    const { lab, root } = await newer()
    const sessions = sql(lab, "SELECT * FROM session_v2")
    for (const env of [{ OPENCODE_DB: "opencode.db" }, { OPENCODE_DISABLE_CHANNEL_DB: "1" }])
      for (const args of [["run", "Hello"], ["serve"]])
        expect(await lab.run(args, { env })).toMatchObject({ code: 1, stderr: expect.stringContaining(NEWER) })
    expect(sql(lab, "SELECT * FROM session_v2")).toEqual(sessions)

    const named = await lab.run(["run", "--standalone", "Hello"], { env: { OPENCODE_DB: "supervise.db" } })
    expect(named.stdout).toContain("Noted.")
    const env = { OPENCODE_SUPERVISE_ALLOW_NEWER_STORE: "1" }
    expect((await lab.run(["session", "list", "--standalone"], { env })).stdout).toContain(root.id)
  })

  test("a migration that upstream has dropped does not make a store newer", async () => {
    const lab = await ownLab(theirs)
    const root = await lab.root()
    sql(lab, "INSERT INTO migration VALUES ('20200101000000_dropped_upstream', 0)")
    expect((await lab.run(["session", "list", "--standalone"], ours)).stdout).toContain(root.id)
  })
})
