import { expect, test } from "vitest"
import { ChangesRestored } from "#core/changes/restored"

// The file went back to some moment between 10 and 20, and that was done at 50.
const restored = { at: 50, files: new Map([["/project/f.txt", { earliest: 10, latest: 20 }]]) }

function plan(at, launched) {
  const edit = { root: "/project", path: "f.txt", from: "old", to: "new", at }
  const found = ChangesRestored.plan(restored, [{ sessionID: "child", index: 0, edit }], launched)
  return ["marks", "going", "coming"].filter((kind) => found[kind].length > 0)
}

test.each([
  [5, ["going"], []],
  [15, ["going"], ["marks", "coming"]],
  [30, ["marks"], ["marks", "coming"]],
  [60, ["going"], []],
])("an edit at %i ends up out if the turn launched its child, and else in", (at, launched, other) => {
  expect([plan(at, 0), plan(at, Infinity)]).toEqual([launched, other])
})
