import fs from "node:fs"
import path from "node:path"
import fc from "fast-check"
import { expect, test } from "vitest"
import { ChangesContent } from "#core/changes/content"
import { ChangesDiff } from "#core/changes/diff"
import { contents, git, project, temporary } from "./project"

const FILES = ["one.txt", "sub dir/two.txt"]
const SLOTS = 5

/** A file is a row of slots, of which some touch and so conflict. An empty slot has no line. */
const render = (slots) =>
  slots.map((line, index) => (line ? `${line}\n` : "") + (index % 3 ? `-- ${index}\n` : "")).join("")

const initial = () => FILES.map(() => Array.from({ length: SLOTS }, (_, slot) => `first ${slot}`))

const play = (edits) => {
  const files = initial()
  for (const { file, slot, line } of edits) files[file][slot] = line
  return Object.fromEntries(FILES.map((name, index) => [name, render(files[index])]))
}

const turn = fc.record({
  who: fc.constantFrom("a", "b", "c", "person"),
  file: fc.nat(FILES.length - 1),
  slot: fc.nat(SLOTS - 1),
  removes: fc.nat(4).map((roll) => roll === 0),
  shell: fc.nat(4).map((roll) => roll === 0),
})

test("undoing a child leaves exactly the others' changes or every byte, and apply takes the undo back", async () => {
  const seen = { undone: 0, merged: 0, refused: 0, asked: 0 }
  const property = fc.asyncProperty(fc.array(turn, { minLength: 2, maxLength: 9, size: "max" }), async (turns) => {
    const place = await project(play([]))
    const done = []
    for (const [index, { who, file, slot, removes, shell }] of turns.entries()) {
      const edit = { who, file, slot, line: removes ? "" : `${who} ${index}` }
      if (play([...done, edit])[FILES[file]] === play(done)[FILES[file]]) continue
      // To empty a slot again would leave no trace of what came in between.
      if (removes && done.some((each) => each.file === file && each.slot === slot && !each.line)) continue
      done.push(edit)
      const change = () => place.write(FILES[file], play(done)[FILES[file]])
      if (who === "person") change()
      else await place.edit(who, FILES[file], change, shell)
    }
    for (const child of ["a", "b", "c"]) {
      const listed = (await place.report(child)).files.filter((file) => file.shell).map((file) => file.path)
      if (listed.length > 0) {
        expect(await place.undo(child)).toContain(listed[0])
        expect(place.contents()).toEqual(play(done))
        seen.asked++
      }
      const refusal = await place.undo(child, { agreed: FILES })
      expect(place.contents()).toEqual(play(refusal ? done : done.filter((edit) => edit.who !== child)))
      const own = done.filter((edit) => edit.who === child)
      const shared = own.some((edit) =>
        done.slice(done.indexOf(edit)).some((o) => o.who !== child && o.file === edit.file),
      )
      // Only a file that someone else changed later can conflict.
      if (!shared) expect(refusal).toBeUndefined()
      if (own.length > 0) seen[refusal ? "refused" : shared ? "merged" : "undone"]++
      if (refusal) continue
      expect(await place.apply(child)).toBeUndefined()
      expect(place.contents()).toEqual(play(done))
    }
  })
  await fc.assert(property, { seed: 1, numRuns: 40 })
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(5)
})

const BINARY = Buffer.from([0, 1, 2, 255, 254])

const odd = () => ({
  "old name.txt": "moved\n",
  "gone.txt": "gone\n",
  "image.bin": BINARY,
  "run.sh": "echo\n",
  "crlf.txt": "one\r\ntwo\r\n",
  "latin1.txt": Buffer.from("caf\xe9\n", "latin1"),
  "no end.txt": "last",
  "folder/only.txt": "only\n",
  'quo"te\n é.txt': "before\n",
})

const changeAll = (place) =>
  place.edit("a", [...Object.keys(odd()), "new name.txt", "made/deep/new.txt", "link", "empty", "folder"], () => {
    fs.renameSync(place.at("old name.txt"), place.at("new name.txt"))
    fs.rmSync(place.at("gone.txt"))
    place.write("image.bin", Buffer.concat([BINARY, BINARY]))
    fs.chmodSync(place.at("run.sh"), 0o755)
    place.write("crlf.txt", "one\r\n2\r\n")
    place.write("latin1.txt", Buffer.from("th\xe9\n", "latin1"))
    place.write("no end.txt", "still last")
    place.write('quo"te\n é.txt', "after\n")
    place.write("made/deep/new.txt", "new\n")
    place.write("empty", "")
    fs.symlinkSync("run.sh", place.at("link"))
    fs.rmSync(place.at("folder"), { recursive: true })
    place.write("folder", "now a file\n")
  })

test("every kind of change is undone and applied, byte for byte", async () => {
  const place = await project(odd())
  const before = place.contents()
  await changeAll(place)
  const after = place.contents()

  expect(await place.undo("a")).toBeUndefined()
  expect(place.contents()).toEqual(before)
  expect(await place.apply("a")).toBeUndefined()
  expect(place.contents()).toEqual(after)
})

test("git apply takes the diff of every kind of change", async () => {
  const [place, copy] = [await project(odd()), await project(odd())]
  await changeAll(place)
  const { files, diff } = await place.report("a")

  git(copy.root, ["init"])
  git(copy.root, ["apply"], diff)
  expect(copy.contents()).toEqual(place.contents())
  expect(files).toContainEqual({ path: "crlf.txt", status: "modified", added: 1, removed: 1 })
  expect(files).toContainEqual({ path: "gone.txt", status: "deleted", added: 0, removed: 1 })
  expect(files).toContainEqual({ path: "made/deep/new.txt", status: "added", added: 1, removed: 0 })
  expect(files).toContainEqual({ path: "image.bin", status: "modified", added: 0, removed: 0, binary: true })
})

test("a diff leaves out what a sibling did between two edits", async () => {
  const text = (...lines) => lines.join("\n-\n-\n") + "\n"
  const place = await project({ "f.txt": text(1, 2, 3) })
  await place.edit("a", "f.txt", () => place.write("f.txt", text("a", 2, 3)))
  await place.edit("b", "f.txt", () => place.write("f.txt", text("a", "sibling", 3)))
  await place.edit("a", "f.txt", () => place.write("f.txt", text("a", "sibling", "a")))

  const { files, diff } = await place.report("a")
  expect(files).toMatchObject([{ added: 2, removed: 2 }])
  expect(diff).not.toContain("sibling")
})

test("a file keeps its permissions, also when it is brought back", async () => {
  const place = await project({ ".env": "secret\n", key: "secret too\n" })
  for (const file of [".env", "key"]) fs.chmodSync(place.at(file), 0o600)
  await place.edit("a", [".env", "key"], () => (place.write(".env", "other\n"), fs.rmSync(place.at("key"))))
  await place.undo("a")
  expect([".env", "key"].map((file) => fs.statSync(place.at(file)).mode & 0o777)).toEqual([0o600, 0o600])
})

test("a file that is too large stops an undo before it changes anything, until it is kept", async () => {
  const place = await project({ "small.txt": "before\n", "large.txt": "before\n" })
  await place.edit("a", ["small.txt", "large.txt"], () => {
    place.write("small.txt", "after\n")
    place.write("large.txt", "x".repeat(ChangesContent.MAX_BYTES + 1))
  })

  expect((await place.report("a")).files).toMatchObject([{ path: "large.txt", tooLarge: true }, { path: "small.txt" }])
  expect(await place.undo("a")).toContain("large.txt")
  expect(fs.readFileSync(place.at("small.txt"), "utf8")).toBe("after\n")
  expect(await place.undo("a", { keep: ["large.txt"] })).toBeUndefined()
  expect(fs.readFileSync(place.at("small.txt"), "utf8")).toBe("before\n")
  expect(fs.statSync(place.at("large.txt")).size).toBe(ChangesContent.MAX_BYTES + 1)
})

test("a folder that has become a link is not followed out of the project", async () => {
  const place = await project({ "src/f.txt": "before\n" })
  await place.edit("a", "src/f.txt", () => place.write("src/f.txt", "after\n"))
  const outside = path.join(temporary(), "src")
  fs.renameSync(place.at("src"), outside)
  fs.symlinkSync(outside, place.at("src"))

  expect(await place.undo("a")).toContain("src/f.txt")
  expect(contents(outside)).toEqual({ "f.txt": "after\n" })
})

test("when one file cannot be written, those before it are put back", async () => {
  const place = await project({ "a.txt": "before\n", "z.txt": "before\n" })
  await place.edit("a", ["a.txt", "z.txt"], () => (place.write("a.txt", "after\n"), fs.rmSync(place.at("z.txt"))))
  place.write("z.txt/mine.txt", "a person's\n")
  const before = place.contents()

  expect(await place.undo("a")).toContain("z.txt")
  expect(place.contents()).toEqual(before)
  expect(await place.recover()).toEqual([])
})

test.each([0, 1, 2, 3])(
  "an undo that dies after %i of 3 files is finished, with what a person did since",
  async (written) => {
    const names = ["1.txt", "2.txt", "3.txt"]
    const text = (first, last = "end") => `${first}\n-\n-\n${last}\n`
    const place = await project(Object.fromEntries(names.map((name) => [name, text("before")])))
    await place.edit("a", names, () => names.forEach((name) => place.write(name, text("after"))))
    place.store.broken = true
    await expect(place.undo("a")).rejects.toThrow()
    place.store.broken = false
    names.forEach((name, index) => place.write(name, text(index < written ? "before" : "after", "mine")))

    await place.recover()
    expect(Object.values(place.contents())).toEqual(names.map(() => text("before", "mine")))
    expect(await place.apply("a")).toBeUndefined()
    expect(Object.values(place.contents())).toEqual(names.map(() => text("after", "mine")))
  },
)

test("a diff follows no link that has taken the place of a folder", async () => {
  const place = await project({ "shared/i.bin": BINARY })
  const [link, file] = [
    ChangesContent.of("link", Buffer.from(place.at("shared")), 0o777),
    ChangesContent.of("file", BINARY, 0o644),
  ]
  const { NONE } = ChangesContent
  const changes = new Map(Object.entries({ lib: { from: NONE, to: link }, "lib/i.bin": { from: file, to: NONE } }))
  expect([...(await ChangesDiff.counts(changes)).keys()]).toHaveLength(2)
  expect(await ChangesDiff.patch(changes)).toContain("lib/i.bin")
  expect(Object.keys(place.contents())).toEqual(["shared/i.bin"])
})

test("a folder that became a link is undone and applied", async () => {
  const place = await project({ "lib/x.txt": "x\n", "lib/i.bin": BINARY })
  const before = place.contents()
  const paths = ["lib/x.txt", "lib/i.bin"]
  await place.edit("a", [...paths, "shared/x.txt", "shared/i.bin"], () =>
    fs.renameSync(place.at("lib"), place.at("shared")),
  )
  await place.edit("a", "lib", () => fs.symlinkSync(place.at("shared"), place.at("lib")))

  expect(await place.undo("a")).toBeUndefined()
  expect(place.contents()).toEqual(before)
  expect(await place.apply("a")).toBeUndefined()
  expect(fs.readlinkSync(place.at("lib"))).toBe(place.at("shared"))
  expect(fs.readdirSync(place.at("shared"))).toEqual(["i.bin", "x.txt"])
})

test("a file takes the place of a folder that has only empty folders left", async () => {
  const place = await project({ docs: "a file\n" })
  await place.edit("a", "docs", () => fs.rmSync(place.at("docs")))
  fs.mkdirSync(place.at("docs/api"), { recursive: true })
  expect(await place.undo("a")).toBeUndefined()
  expect(place.contents()).toEqual({ docs: "a file\n" })
})
