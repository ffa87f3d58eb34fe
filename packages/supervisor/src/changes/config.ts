export * as ChangesConfig from "./config.js"

import fs from "node:fs/promises"
import path from "node:path"
import { ChangesContent } from "./content.js"
import { ChangesGit } from "./git.js"

// opencode finds a folder's config by going up from it. A worktree lacks the ignored files, and is in another place.

const FILES = ["opencode.json", "opencode.jsonc"]
const NAMES = [...FILES, ".opencode", "AGENTS.md", ".agents/skills", ".claude/skills"]

/** The files of the config for this folder of a repository that git ignores. They hold the user's rules. */
export async function ignored(origin: string, folder: string): Promise<string[]> {
  const parts = folder.split("/").filter(Boolean)
  const folders = [[], ...parts.map((_, index) => parts.slice(0, index + 1))]
  const paths = folders.flatMap((each) => NAMES.map((name) => [...each, name].join("/")))
  const args = ["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...paths]
  const files = ChangesGit.fields((await ChangesGit.run({ cwd: origin }, args)).stdout)
  return files.filter((file) => !file.includes("/node_modules/"))
}

/** A file above a repository that has permission rules, and that opencode does not find from this worktree. */
export async function lostRules(origin: string, worktree: string): Promise<string | undefined> {
  const folder = path.dirname(origin)
  if (folder === origin || ChangesContent.within(folder, worktree) !== undefined) return undefined
  for (const file of FILES.flatMap((name) => [path.join(folder, name), path.join(folder, ".opencode", name)]))
    if (/"permissions?"/.test(await fs.readFile(file, "utf8").catch(() => ""))) return file
  return lostRules(folder, worktree)
}
