import { readdirSync, readFileSync } from "node:fs"
import { join, posix, sep } from "node:path"
import { project } from "#build/binary"
import { POWERS } from "#lab/host"
import { code, table } from "./markdown"

const testFiles = () =>
  ["test", "packages/lab"]
    .flatMap((folder) =>
      readdirSync(join(project, folder), { recursive: true, encoding: "utf8" }).map((name) =>
        posix.join(folder, ...name.split(sep)),
      ),
    )
    .filter((file) => file.endsWith(".test.ts"))
    .toSorted()

/** Each power that a test `needs`, with the files of those tests. */
export function powerTable() {
  const sources = testFiles().map((file) => ({ file, text: readFileSync(join(project, file), "utf8") }))
  const rows = Object.entries(POWERS).flatMap(([power, onStock]) => {
    const files = sources.filter(({ text }) => text.includes(`needs("${power}"`)).map(({ file }) => file)
    const links = files.map((file) => `[${file.replace(/^.*test\/|\.test\.ts$/g, "")}](../${file})`)
    return files.length > 0 ? [[code(power), onStock, links.join(", ")]] : []
  })
  return table(["Power", "On stock", "Tests that need it"], rows)
}
