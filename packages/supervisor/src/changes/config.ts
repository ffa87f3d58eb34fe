export * as ChangesConfig from "./config.js"

import fs from "node:fs/promises"
import path from "node:path"
import { ChangesContent } from "./content.js"
import { ChangesGit } from "./git.js"

// opencode finds a folder's config by going up from it. A worktree lacks the ignored files, and is in another place.

const FILES = ["opencode.json", "opencode.jsonc"]
const NAMES = [...FILES, ".opencode", "AGENTS.md", ".agents/skills", ".claude/skills"]

const INSTALLED = /\/(node_modules|\.?venv|__pycache__)\//

/** opencode writes these into its folder by itself. */
export const isGenerated = (file: string): boolean => /\.opencode\/(package-lock\.json|bun\.lockb?)$/.test(file)

function pathsFor(folder: string): string[] {
  const parts = folder.split("/").filter(Boolean)
  const folders = [[], ...parts.map((_, index) => parts.slice(0, index + 1))]
  return folders.flatMap((each) => NAMES.map((name) => [...each, name].join("/")))
}

/** The files of the config for this folder of a repository that git ignores. They hold the user's rules. */
export async function ignored(origin: string, folder: string): Promise<string[]> {
  const args = ["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"]
  const files = await ChangesGit.list({ cwd: origin }, [...args, ...pathsFor(folder)])
  return files.filter((file) => !INSTALLED.test(file))
}

/** A relative link to a config outside the repository would lead nowhere from a worktree. */
export async function relink(origin: string, worktree: string, folder: string): Promise<void> {
  for (const file of pathsFor(folder)) {
    const [copy, target] = [path.join(worktree, file), await ChangesContent.real(path.join(origin, file))]
    const own = await ChangesContent.isDirect(copy)
    if (!own || !(await ChangesContent.stat(copy))?.isSymbolicLink() || ChangesContent.within(origin, target)) continue
    await fs.unlink(copy)
    await fs.symlink(target, copy)
  }
}

const read = (...parts: string[]) => fs.readFile(path.join(...parts), "utf8").catch(() => "")

/** A file above a repository that has permission rules, and that opencode does not find from this worktree. */
export async function lostRules(origin: string, worktree: string, below = origin): Promise<string | undefined> {
  const folder = path.dirname(below)
  if (folder === below || ChangesContent.within(folder, worktree) !== undefined) return undefined
  for (const name of FILES.flatMap((each) => [each, `.opencode/${each}`])) {
    const text = await read(folder, name)
    // A checkout inside another of the same repository has that one's file itself.
    if (/"permissions?"/.test(text) && text !== (await read(origin, name))) return path.join(folder, name)
  }
  return lostRules(origin, worktree, folder)
}
