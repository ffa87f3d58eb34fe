import fs from "node:fs"
import { expect, test } from "vitest"
import { sharedLab } from "#lab/vitest"
import { bytesOf, prepared, roundTrip } from "./prepared"
import { rpc, shell } from "./support"

const lab = await sharedLab()

const ODD = [
  "é 日本.txt",
  "q\"uo'te",
  "new\nline",
  "tab\there",
  "back\\slash",
  " lead",
  "trail ",
  "-dash",
  "[x]*",
  "a b/c b/d",
  "cr\r",
  "x".repeat(255),
]

test.each([false, true])(
  "files with odd names are shown, undone and applied byte for byte (worktree: %s)",
  async (worktree) => {
    const place = await prepared(
      lab,
      Object.fromEntries(
        ODD.flatMap((n) => [
          [`m/${n}`, "1\n"],
          [`d/${n}`, "2\n"],
          [n, "3\n"],
        ]),
      ),
      "commit",
    )
    await roundTrip(
      lab,
      place,
      `cp -r d n; cp -r d e; find e -type f -exec truncate -s0 {} +; rm -r d; find . -path ./.git -prune -o -path ./e -prune -o -type f -exec sed -i s/[13]/x/ {} +`,
      worktree,
    )
  },
)

test.each([false, true])(
  "so are files, folders and links that take one another's places (worktree: %s)",
  async (worktree) => {
    const place = await prepared(
      lab,
      { f: "f\n", "d/x": "x\n", "d/y/z": "z\n", t: "t\n", "e/k": "k\n" },
      "ln -s t l; ln -s e m; printf '\\351' > lat; commit",
    )
    await roundTrip(
      lab,
      place,
      `rm -r f d l m lat t; mkdir f m lat; echo 1 > f/a; echo 2 > d; echo 3 > l; echo 4 > m/k; echo 5 > lat/x; ln -s d t`,
      worktree,
    )
  },
)

test("a worktree keeps its new files whose names are not UTF-8", async () => {
  const place = await prepared(lab, { "f.txt": "f\n" }, "commit")
  const child = await place.spawn({ worktree: true })
  await shell(child, `echo acute > "$(printf 'caf\\351')"; echo grave > "$(printf 'caf\\350')"`)
  await child.finish()
  await place.root.notice(child)
  await rpc(lab, "apply", child)
  const { worktree } = await child.record()
  await lab.http.delete(`/session/${child.id}`)
  const left = [place.directory, worktree.directory]
    .filter(fs.existsSync)
    .flatMap((each) => Object.values(bytesOf(each)))
  expect(left).toEqual(expect.arrayContaining(["acute\n", "grave\n"]))
})
