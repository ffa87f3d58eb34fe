import { execFileSync } from "node:child_process"
import fs from "node:fs"
import path from "node:path"
import { expect } from "vitest"
import { rpc, shell } from "./support"

const made = { projects: 0 }

export async function undoAll(lab, child) {
  const { files } = await rpc(lab, "changes", child, { stat: true })
  return rpc(lab, "undo", child, { agreed: files.map(({ path }) => path) })
}

/** Each file by the bytes of its name and of its content. */
export function bytesOf(directory, prefix = "") {
  return fs
    .readdirSync(Buffer.from(directory, "latin1"), "latin1")
    .toSorted()
    .reduce((all, name) => {
      const file = Buffer.from(`${directory}/${name}`, "latin1")
      const info = fs.lstatSync(file)
      if (name === ".git") return all
      if (info.isDirectory()) return { ...all, ...bytesOf(`${directory}/${name}`, `${prefix}${name}/`) }
      return {
        ...all,
        [prefix + name]: info.isSymbolicLink() ? `-> ${fs.readlinkSync(file)}` : fs.readFileSync(file, "latin1"),
      }
    }, {})
}

/** A project that is set up before opencode first sees it. */
export async function prepared(lab, files, setup, folder = "") {
  const directory = lab.sandbox.path(`prepared-${++made.projects}`)
  const at = (file) => path.join(directory, file)
  const sh = (script) =>
    execFileSync("bash", ["-ec", `commit() { git add -A; git commit -qm "$PWD"; }; ${script}`], {
      cwd: directory,
      env: lab.sandbox.env({ config: {} }),
      stdio: "pipe",
    }).toString()
  fs.mkdirSync(directory)
  for (const [file, content] of Object.entries(files)) lab.sandbox.write(at(file), content)
  sh(`git init -q; git config user.name T; git config user.email t@example.com; ${setup}`)
  const root = await lab.root({ location: { directory: at(folder) } })
  const spawn = (input) => root.spawn({ background: true, ...input })
  return { directory, at, sh, root, spawn, read: (file) => lab.sandbox.read(at(file)) }
}

/** The diff, the undo and the apply of a command each give exactly the files from before or after it. */
export async function roundTrip(lab, place, script, worktree = false) {
  const before = bytesOf(place.directory)
  const child = await place.spawn({ worktree })
  await shell(child, script)
  await child.finish()
  const after = bytesOf(worktree ? (await child.record()).worktree.directory : place.directory)
  expect(after).not.toEqual(before)
  const { diff } = await rpc(lab, "changes", child)
  if (worktree) await rpc(lab, "apply", child)
  expect(bytesOf(place.directory), "after").toEqual(after)
  await undoAll(lab, child)
  expect(bytesOf(place.directory), "undone").toEqual(before)
  lab.sandbox.write("the.diff", diff)
  place.sh(`git apply '${lab.sandbox.path("the.diff")}'`)
  expect(bytesOf(place.directory), "git apply").toEqual(after)
}
