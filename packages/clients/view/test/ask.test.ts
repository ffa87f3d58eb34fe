import { expect, test } from "vitest"
import { askLines, diffOf } from "#view/ask"

test("an ask shows the whole command and not only the parts that rules name, with every character spelt out", () => {
  const input = { command: "ls\x1b[8m > a.txt\nrm b.txt" }
  expect(askLines({ action: "shell", resources: ["rm b.txt"], input })).toEqual(["$ ls\\u001b[8m > a.txt", "rm b.txt"])
})

test("an ask for an edit has the diff of each file, and one for any other tool has its input", () => {
  const files = [{ patch: "Index: a\n====\n-one\n+two\n" }, { patch: "+three\n" }]
  const edit = { action: "edit", resources: ["a", "b"], metadata: { files }, input: { patchText: "Long" } }
  expect([askLines(edit), diffOf(edit)]).toEqual([["edit: a, b"], ["-one", "+two", "+three"]])
  expect(askLines({ action: "db_drop", resources: ["*"], input: { table: "users" } }).join()).toContain("users")
})

test("an ask for a command says where it runs, and whether in the background", () => {
  const input = { command: "rm -rf *", workdir: "src", background: true }
  expect(askLines({ action: "shell", resources: ["rm -rf *"], input }).join("\n")).toMatch(
    /rm -rf \*\n.*src\n.*background/,
  )
})
