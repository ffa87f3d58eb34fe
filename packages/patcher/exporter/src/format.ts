import { spawnSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { format } from "prettier"

// Upstream's settings.
const pretty = (path: string, text: string) => format(text, { filepath: path, semi: false, printWidth: 120 })

/** Formats what an edit wrote. Where Prettier would also change a line that was there before, that line is kept. */
export async function formatEdit(path: string, before: string | undefined, after: string, scratch: string) {
  if (!/\.tsx?$/.test(path)) return after
  const edited = await pretty(path, after)
  if (before === undefined) return edited
  const base = await pretty(path, before)
  if (base === before) return edited
  const versions = { before, base, edited }
  for (const [name, text] of Object.entries(versions)) writeFileSync(join(scratch, name), text)
  const merge = spawnSync("git", ["merge-file", "--stdout", "--theirs", ...Object.keys(versions)], {
    cwd: scratch,
    encoding: "utf8",
  })
  return merge.status === 0 ? merge.stdout : edited
}
