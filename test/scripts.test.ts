import { cpSync, mkdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { project } from "#build/binary"
import { ownLab } from "#lab/vitest"
import { run, scratch, script } from "./command"

const folder = scratch()
const npm = (...args) => run("npm", ["run", "--silent", ...args], { cwd: project })

const usage = (name) => expect.stringContaining(`Usage: npm run ${name} -- `)

test.each(["check", "demo", "bench", "soak"])("%s gives its usage for a wrong option", async (name) => {
  expect(await script(name, ["--wrong"])).toEqual({ code: 1, stdout: "", stderr: usage(name) })
})

test("--help gives the usage as a result", async () => {
  expect(await script("build", ["--help"])).toEqual({ code: 0, stdout: usage("build"), stderr: "" })
})

test.each([
  ["export", "--dry-run", ["nowhere"]],
  ["start", "--standalone", ["--", "--version"]],
])("%s does not go on without a %s that npm kept for itself", async (name, option, rest) => {
  expect(await npm(name, option, ...rest)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`npm kept ${option} for itself. Put \`--\` before the options`),
  })
})

test("`npm start` from another project works in that project, and its shell has nothing of ours", async () => {
  const lab = await ownLab({ serve: false })
  const own = { npm_config_update_notifier: "false", npm_config_tag: "mine" }
  const env = { ...lab.sandbox.env(lab.launch()), ...own, SUPERVISE_FAST: process.env.SUPERVISE_FAST }
  // Under `npm test`, this process has the PATH of an npm script itself.
  env.PATH = env.PATH.replace(/^.*node-gyp-bin./, "")
  const args = ["start", "--prefix", project, "--", "run", "--standalone", "Look around."]
  const started = run("npm", args, { cwd: lab.sandbox.project, env })

  ;(await lab.model.take()).call("shell", { command: "pwd; env" }).end()
  const step = await lab.model.take()
  step.text("Seen.").end()
  expect(await started).toMatchObject({ code: 0, stdout: expect.stringContaining("Seen.") })
  expect(step.request.news.split("\n")[0]).toBe(lab.sandbox.project)
  expect(step.request.news).toContain("npm_config_tag=mine")
  expect(step.request.news).not.toContain(join(project, "node_modules"))
  expect(step.request.news).not.toMatch(
    /^(npm_(package|lifecycle|config_(local_|global_)?prefix|config_omit)|INIT_CWD)/m,
  )
})

test("the installed command calls the build after an install, and after an edit of a linked checkout", async () => {
  const write = (file, text = "") => writeFileSync(join(folder, file), text)
  for (const name of ["packages", "patches"]) mkdirSync(join(folder, name))
  cpSync(join(project, "scripts"), join(folder, "scripts"), { recursive: true })
  write("scripts/run.js", `console.log("building")`)
  const args = [join(folder, "scripts", "opencode-supervise.cjs"), "--binary-path"]
  const env = { XDG_CACHE_HOME: folder }
  mkdirSync(join(folder, "opencode-supervise"))
  const buildsAfter = async (file) => {
    write(file, "{}")
    return (await run(process.execPath, args, { env })).stderr === "building\n"
  }

  expect(await buildsAfter("package.json")).toBe(true)
  expect(await buildsAfter("unrelated")).toBe(false)
  expect(await buildsAfter("package.json")).toBe(true)
  write("package-lock.json")
  expect(await buildsAfter("patches/series.ts")).toBe(true)
  expect(await buildsAfter("unrelated")).toBe(false)
  expect(await buildsAfter("patches/series.ts")).toBe(true)
})
