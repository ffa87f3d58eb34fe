import { expect, test } from "vitest"
import { ensurePlugin } from "#build/plugin"
import { built } from "#lab/binary"
import { stallAfter } from "#lab/config"
import { ownLab } from "#lab/vitest"
import { CONFIG, machine, plugin, supervise, withPlugin } from "./support"

const onStock = await machine()

async function doctor(lab, ...args) {
  const { code, stdout } = await supervise(lab, "doctor", "--format", "json", ...args)
  const found = JSON.parse(stdout)
  return { code, ...found, settings: Object.fromEntries(found.settings.map(({ key, ...rest }) => [key, rest])) }
}

test("on a healthy service, doctor names it, the plugin, and each setting with where it comes from", async () => {
  const lab = await ownLab({
    ...onStock,
    service: true,
    files: withPlugin({ limits: { running: "4" }, checks: { general: "npm test" } }),
  })
  expect(await doctor(lab)).toMatchObject({
    code: 0,
    url: lab.server.url,
    version: "2.2.5",
    supervisor: "plugin",
    plugin,
    settings: {
      "limits.running": { value: 4, source: lab.sandbox.path(CONFIG) },
      "checks.general": { value: "npm test" },
      "limits.cost": { value: false, source: null },
      hold_parent: { value: false, source: null },
      stall_timeout: { value: 300_000, source: null },
    },
    problems: [],
  })
  expect((await supervise(lab, "doctor")).stdout).toMatch(/2\.2\.5[^]*packages.plugin[^]*stall_timeout +5m/)
})

test("with nothing set up and no server, doctor says so, and leaves no server", async () => {
  const lab = await ownLab({ ...onStock, serve: false })
  const problems = [expect.stringContaining("opencode-supervise setup")]
  expect(await doctor(lab)).toMatchObject({ code: 1, private: true, supervisor: null, problems })
  expect(lab.sandbox.processes()).toEqual([])
})

test("doctor finds a file that opencode skips, a key that stock drops, and a wrong option", async () => {
  const files = {
    ...withPlugin({ alerts: { slow: 600 } }),
    "opencode.json": JSON.stringify({ experimental: { subagent_stall_timeout: "1 minute" } }),
    ".opencode/opencode.jsonc": "{\n  // fine\n  broken\n}",
  }
  const found = await doctor(await ownLab({ ...onStock, files, service: true }))
  expect(found).toMatchObject({
    code: 1,
    supervisor: "plugin",
    settings: { "alerts.slow": { value: 600_000, source: null }, stall_timeout: { value: 300_000 } },
  })
  expect(found.problems).toEqual(
    [/subagent_stall_timeout.*options/, /opencode\.jsonc.*line 3/, /alerts\.slow/].map((text) =>
      expect.stringMatching(text),
    ),
  )
})

test("doctor finds an entry whose install is gone", async () => {
  const lab = await ownLab({ ...onStock, service: true, files: withPlugin({}, "/gone/opencode-supervise") })
  const problems = [expect.stringMatching(/\/gone\/opencode-supervise.*opencode-supervise setup/)]
  expect(await doctor(lab)).toMatchObject({ code: 1, supervisor: null, problems })
})

test("doctor finds one that is gone and is named by a relative path", async () => {
  const lab = await ownLab({ ...onStock, service: true, files: withPlugin({}, "./node_modules/opencode-supervise") })
  const problems = [expect.stringMatching(/node_modules\/opencode-supervise.*not exist/)]
  expect(await doctor(lab)).toMatchObject({ code: 1, supervisor: null, problems })
})

test("doctor names the entry that turns the plugin off", async () => {
  const files = { [CONFIG]: JSON.stringify({ plugins: [plugin, "-opencode.tool.supervise"] }) }
  const problems = [expect.stringMatching(/-opencode\.tool\.supervise.*opencode\.json/)]
  expect(await doctor(await ownLab({ ...onStock, service: true, files }))).toMatchObject({ code: 1, problems })
})

test("on our binary, doctor joins the experimental keys and the plugin's options", async () => {
  const files = withPlugin({ limits: { running: 4 } }, await ensurePlugin())
  const lab = await ownLab({ ...onStock, binary: built(), files, config: stallAfter("1 minute") })
  expect(await doctor(lab, "--server", lab.server.url)).toMatchObject({
    code: 0,
    supervisor: "binary",
    settings: { "limits.running": { value: 4 }, stall_timeout: { value: 60_000 }, "rescue.attempts": { value: false } },
  })
})
