import { expect, test } from "vitest"
import { CommandLine } from "#core/changes/command-line"

test.each([
  ["cd src && sed -i 's/a;b/c|d/' a.txt", true],
  ['echo "say \\"a; b\\"" > a.txt # a note', true],
  ["cp a b # it's a copy\nnpm test\ncp b c # that's all", false],
  ['echo "\\"" > a; npm test; echo "\\"" > b', false],
  ['echo "$(npm test)" > a', false],
  ["cat a", false],
])("whether %j does nothing but write: %s", (command, expected) =>
  expect(CommandLine.onlyWrites(command)).toBe(expected),
)

test("a long text in a command is not taken for a path", () => {
  expect(CommandLine.words(`echo '${"<td>a</td>".repeat(1000)}' > "my table.html"`)).toEqual(["echo", "my table.html"])
})
