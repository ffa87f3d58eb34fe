import { execFileSync } from "node:child_process"
import fs from "node:fs"
import path from "node:path"

const made = { projects: 0, pipes: 0 }

/** A project of its own in a shared lab, with a root session. `git` is "committed", "empty" or false. */
export async function project(lab, files = {}, { git = "committed", config, root: input = {} } = {}) {
  const directory = lab.sandbox.path(`project ${++made.projects}`)
  const at = (file) => path.join(directory, file)
  const write = (file, content) => lab.sandbox.write(at(file), content)
  const run = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
      cwd: directory,
      env: lab.sandbox.env({ config: {} }),
      stdio: "pipe",
    }).toString()

  fs.mkdirSync(directory)
  Object.entries(files).forEach(([file, content]) => write(file, content))
  if (config) write("opencode.json", JSON.stringify(config))
  if (git) run("init")
  if (git === "committed") {
    run("add", "--all")
    run("commit", "--allow-empty", "--message", directory)
  }
  const root = await lab.root({ location: { directory }, ...input })
  return {
    directory,
    root,
    at,
    write,
    read: (file) => lab.sandbox.read(at(file)),
    git: run,
    /** All of git's that is the user's: the index, branches, stash and commits. */
    gitState: () => [fs.readFileSync(at(".git/index"), "hex"), run("for-each-ref"), run("rev-parse", "HEAD")],
    spawn: (input = {}) => root.spawn({ background: true, ...input }),
  }
}

/** Calls the RPC as a person. A refusal rejects with its message. */
export const rpc = (lab, method, child, input = {}) =>
  lab.http.rpc("subagent", method, { sessionID: child.id, ...(method !== "changes" && { by: "user" }), ...input })

export const write = (child, path, content) => child.call("write", { path, content })
export const edit = (child, path, oldString, newString) => child.call("edit", { path, oldString, newString })
export const shell = (child, command) => child.call("shell", { command })

/** Three lines that are far enough apart to be changed by three sessions. */
export const three = (...lines) => lines.join("\n-\n-\n") + "\n"

/** The child's next step, once opencode has taken its first snapshot. */
export async function started(lab, child) {
  const since = lab.events.mark()
  const step = await child.step()
  step.text("Let me see.")
  await child.event("session.step.started", { since })
  return step
}

/** Does `work` while a command of the child runs, which goes on with `then`. */
export async function meanwhile(lab, child, work, then?) {
  const pipe = lab.sandbox.path(`pipe-${++made.pipes}`)
  execFileSync("mkfifo", [pipe])
  const command = shell(child, [`cat '${pipe}'`, then].filter(Boolean).join("; "))
  const writer = await fs.promises.open(pipe, "w")
  await work().finally(() => writer.close())
  await command
}
