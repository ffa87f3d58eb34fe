import { execFileSync } from "node:child_process"
import fs from "node:fs"
import { expect, test } from "vitest"
import { ownLab, sharedLab } from "#lab/vitest"
import { prepared, roundTrip, undoAll } from "./prepared"
import { edit, project, rpc, shell, three, write } from "./support"

const lab = await sharedLab()

const FILTER = `git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'
  echo 'secret* filter=crypt' > .gitattributes; touch -d '1 hour ago' secret*; commit`

test.each(["sed -i s/old/new/ secret.txt", "rm secret.txt", "touch secret.txt"])(
  "the undo of %j leaves a file as the repository's own filter makes it",
  async (command) => {
    const place = await prepared(lab, { "secret.txt": "password\nold\n" }, FILTER)
    const child = await place.spawn()
    await shell(child, command)
    await child.finish()
    await undoAll(lab, child)
    expect(place.read("secret.txt")).toBe("password\nold\n")
  },
)

test.each(["sed -i '200000,$d' data.csv", "sed -i '200000,$d' *.csv"])(
  "an undo spares an untracked file that was too large for a snapshot until %j",
  async (command) => {
    const place = await prepared(lab, { "f.txt": "f\n" }, "commit; seq 400000 > data.csv")
    const child = await place.spawn()
    await shell(child, command)
    await child.finish()
    expect((await undoAll(lab, child)).notes.join()).toContain("could not be seen")
    expect(place.read("data.csv")).toContain("199999")
  },
)

test("the undo of a command in a subfolder takes no edit of the user's from outside it", async () => {
  const place = await prepared(lab, { "app/f.txt": "f\n", "lib/g.txt": three(1, 2, 3) }, "commit", "app")
  const child = await place.spawn()
  await shell(child, "true")
  lab.sandbox.write(place.at("lib/g.txt"), three("mine", 2, 3))
  const running = shell(child, "sh -c 'sed -i s/3/child/ ../lib/g.txt; until test -e ../.git/go; do sleep .1; done'")
  await lab.poll("the edit", () => place.read("lib/g.txt").includes("child"))
  await (await lab.root({ location: { directory: place.directory } })).call("read", { path: "app/f.txt" })
  place.sh("touch .git/go")
  await running
  await child.finish()
  await undoAll(lab, child)
  expect(place.read("lib/g.txt")).toContain("mine")
})

test("a command that the user sends to the background makes the list partial", async () => {
  const place = await prepared(lab, { "f.txt": "f\n" }, "commit")
  const child = await place.spawn()
  await write(child, "own.txt", "x\n")
  const running = shell(child, "sh -c 'touch .git/began; until test -e .git/go; do sleep .1; done; echo late > f.txt'")
  await lab.poll("the command", () => fs.existsSync(place.at(".git/began")))
  await lab.http.post(`/session/${child.id}/background`)
  await running
  await child.call("read", { path: "f.txt" })
  place.sh("touch .git/go")
  await lab.poll("its write", () => place.read("f.txt") === "late\n")
  await child.call("read", { path: "f.txt" })
  expect(await rpc(lab, "changes", child)).toMatchObject({ partial: true })
})

test("a worktree outlasts the collection of what was staged", async () => {
  const place = await prepared(lab, { "f.txt": three(1, 2, 3) }, "commit; sed -i s/1/staged/ f.txt; git add f.txt")
  const child = await place.spawn({ worktree: true })
  place.sh("sed -i s/staged/final/ f.txt; commit; git gc -q --prune=now")
  await edit(child, "f.txt", "3", "child")
  await child.finish()
  await rpc(lab, "apply", child)
  expect(place.read("f.txt")).toBe(three("final", 2, "child"))
})

test("a worktree of a project with a folder that a link replaces, a merge conflict and an intent to add", async () => {
  const place = await prepared(
    lab,
    { "f.txt": "f\n", "d/x": "x\n", "e/x": "e\n" },
    `commit; git checkout -qb o; echo o > f.txt; commit; git checkout -q -; echo m > f.txt; commit
    git merge o || true; rm -r d; ln -s e d; echo n > n; git add -N n`,
  )
  await roundTrip(lab, place, "echo r > f.txt; echo more >> n; echo y >> d/x", true)
})

test.each([false, true])("a checkout that is gone is not made anew (worktree: %s)", async (worktree) => {
  const place = await project(lab, { "f.txt": "f\n" })
  const child = await place.spawn({ worktree })
  await (worktree ? write(child, "new.txt", "new\n") : shell(child, "rm f.txt"))
  await child.finish()
  await place.root.notice(child)
  await rpc(lab, "changes", child)
  const renamed = `${place.directory} renamed`
  fs.renameSync(place.directory, renamed)
  execFileSync("git", ["worktree", "repair"], { cwd: renamed, stdio: "pipe" })
  await lab.http.post(`/session/${place.root.id}/move`, { directory: renamed })
  await expect(worktree ? rpc(lab, "apply", child) : undoAll(lab, child)).rejects.toThrow("git apply")
  expect(fs.existsSync(place.directory)).toBe(false)
  expect((await rpc(lab, "changes", child)).diff).toContain(worktree ? "+new" : "-f")
})

test("git's settings in the server's environment do not shape the diff", async () => {
  const own = await ownLab({ env: { GIT_EXTERNAL_DIFF: "echo", GIT_DIFF_OPTS: "-u0" } })
  const child = await (await project(own, { "f.txt": "same\nold\n" })).spawn()
  await edit(child, "f.txt", "old", "new")
  expect((await rpc(own, "changes", child)).diff).toContain("\n same\n-old\n+new")
})

test("a filtered file comes back plain when its .gitattributes went with it", async () => {
  const place = await prepared(
    lab,
    { "vault/secret.txt": "password\n", "vault/.gitattributes": "secret* filter=crypt\n" },
    `git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'
    touch -d '1 hour ago' vault/secret.txt; commit`,
  )
  const child = await place.spawn()
  await shell(child, "git rm -rq vault")
  await child.finish()
  await undoAll(lab, child)
  expect(place.read("vault/secret.txt")).toBe("password\n")
})
