import fc from "fast-check"
import { expect, test } from "vitest"
import { SubagentCallInput } from "#core/read/call-input"
import { SubagentFiles } from "#core/read/files"

const options = { seed: 1, numRuns: 300 }
const change = (tool: string, text: string) => SubagentFiles.change(tool, SubagentCallInput.fromText(text))!
const awkward = fc.string({ unit: fc.constantFrom("a", " ", '"', "\\", "\n", "\u0001", "u", "é", "{", ",", "😀") })

test("a write that is cut anywhere gives all of its content so far, and its path only when that is whole", () => {
  fc.assert(
    fc.property(awkward, awkward, fc.nat(), (name, content, at) => {
      const path = `dir/${name}`
      const json = JSON.stringify({ path, content })
      const cut = json.slice(0, at % (json.length + 1))
      const start = JSON.stringify({ path, content: "" }).length - 2
      const arrived = [...content].filter(
        (_, index, all) => start + JSON.stringify(all.slice(0, index + 1).join("")).length - 2 <= cut.length,
      )
      const found = change("write", cut)
      // The cut can fall between the two halves of a character.
      expect(found.content.replace(/\ud83d$/, "")).toBe(arrived.join(""))
      expect(found.paths).toEqual(cut.length >= JSON.stringify({ path }).length - 1 ? [path] : [])
    }),
    options,
  )
})

test("a raw line break or a stray backslash does not cost the content", () => {
  expect(change("write", '{\n"path": "a.md",\n"content": "one\n\ttwo \\d C:\\users"}')).toEqual({
    kind: "write",
    paths: ["a.md"],
    content: "one\n\ttwo \\d C:\\users",
  })
})

test("an edit gives its new text", () => {
  expect(change("edit", '{"path":"a.md","oldString":"old","newString":"ne')).toEqual({
    kind: "edit",
    paths: ["a.md"],
    content: "ne",
  })
})

test("a patch names each file that it adds, updates, moves or deletes, but none that it only quotes or that was cut", () => {
  const patchText = [
    "*** Begin Patch",
    "*** Add File: new.md",
    "+*** Add File: quoted.md",
    "*** Update File: from.md\r",
    "*** Move to: to.md",
    " *** Delete File: context.md",
    "*** Delete File: gone.md",
  ].join("\n")
  const json = JSON.stringify({ patchText })
  expect(change("patch", json).paths).toEqual(["new.md", "from.md", "to.md", "gone.md"])
  expect(change("patch", json.slice(0, -5)).paths).toEqual(["new.md", "from.md", "to.md"])
})

test("no text makes it throw, and a tool that writes no file has no change", () => {
  fc.assert(
    fc.property(fc.oneof(awkward, fc.json(), fc.string()), (text) => {
      expect(change("write", text).kind).toBe("write")
      expect(change("constructor", text)).toBeUndefined()
    }),
    options,
  )
})
