import { spawnSync } from "node:child_process"
import { existsSync, mkdirSync, statSync, writeFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { BuildError } from "#patcher/error"

/**
 * A git repository that the user brings. Commits are made with an index of our own and the branch is created last, so
 * the working tree, the index and HEAD are never touched, and nothing is left half done.
 */
export class Checkout {
  readonly root: string
  readonly head: string
  // Inside a git hook, variables such as GIT_DIR would point at another repository.
  private readonly env: NodeJS.ProcessEnv = {
    ...process.env,
    GIT_DIR: undefined,
    GIT_WORK_TREE: undefined,
    GIT_INDEX_FILE: undefined,
    GIT_OPTIONAL_LOCKS: "0",
  }
  private readonly paths: ReadonlySet<string>
  private readonly blobs = new Map<string, string>()

  constructor(folder: string) {
    if (!existsSync(folder) || !statSync(folder).isDirectory())
      throw new BuildError(`${folder} is not a folder. Give the path of a checkout of anomalyco/opencode.`)
    this.root = folder
    const top = this.run(["rev-parse", "--show-toplevel"])
    if (top.status !== 0)
      throw new BuildError(`${folder} is not a git checkout (${top.stderr.trim()}). Give one of anomalyco/opencode.`)
    this.root = resolve(top.stdout.trim())
    this.head = this.run(["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]).stdout.trim()
    if (!this.head) throw new BuildError(`${this.root} has no commit. Check out the dev branch of anomalyco/opencode.`)
    this.paths = new Set(this.git(["ls-tree", "-r", "-z", "--name-only", this.head]).split("\0"))
  }

  /** A file as it is committed, whatever line endings the working tree has. */
  read = (path: string) => {
    if (this.paths.has(path) && !this.blobs.has(path))
      this.blobs.set(path, this.git(["cat-file", "blob", `${this.head}:${path}`]))
    return this.blobs.get(path)
  }

  changedFiles() {
    return this.git(["status", "--porcelain", "--untracked-files=normal"])
      .split("\n")
      .filter(Boolean)
      .map((line) => line.slice(3))
  }

  isBranchName(name: string) {
    return this.run(["check-ref-format", "--branch", name]).stdout === `${name}\n`
  }

  /** The branch that has this name, or that makes it impossible, as `a` and `a/b` do for each other. */
  branchInTheWay(name: string) {
    return this.git(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])
      .split("\n")
      .filter(Boolean)
      .find((each) => `${each}/`.startsWith(`${name}/`) || name.startsWith(`${each}/`))
  }

  knowsAuthor() {
    return ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].every((name) => this.run(["var", name]).status === 0)
  }

  /** From here on, new objects go to this folder and not into the repository. */
  divertObjects(folder: string) {
    const objects = resolve(this.root, this.git(["rev-parse", "--git-path", "objects"]).trim())
    mkdirSync(join(folder, "objects"))
    Object.assign(this.env, {
      GIT_OBJECT_DIRECTORY: join(folder, "objects"),
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
    })
  }

  /** The tree of `base` with these files in it. */
  tree(base: string, files: ReadonlyMap<string, string>, scratch: string) {
    const env = { GIT_INDEX_FILE: join(scratch, "index") }
    const copies = [...files.values()].map((text, index) => {
      writeFileSync(join(scratch, `${index}`), text)
      return `${join(scratch, `${index}`)}\n`
    })
    const ids = this.git(["hash-object", "-w", "--no-filters", "--stdin-paths"], { input: copies.join("") }).split("\n")
    const entries = [...files.keys()].map((path, index) => `100644 ${ids[index]}\t${path}\n`)
    this.git(["read-tree", base], { env })
    this.git(["update-index", "--index-info"], { env, input: entries.join("") })
    return this.git(["write-tree"], { env }).trim()
  }

  commit(tree: string, parent: string, message: string) {
    return this.git(["commit-tree", tree, "-p", parent], { input: message }).trim()
  }

  diff(from: string, to: string, ...options: string[]) {
    return this.git(["diff-tree", "-r", ...options, from, to])
  }

  /** Fails if the branch has come to exist meanwhile. */
  createBranch(name: string, commit: string) {
    this.git(["branch", "--no-track", name, commit])
  }

  private git(args: string[], options?: Parameters<Checkout["run"]>[1]) {
    const result = this.run(args, options)
    if (result.status === 0) return result.stdout
    throw new BuildError(`git ${args[0]} failed in ${this.root}, and no branch was made:\n${result.stderr.trim()}`)
  }

  private run(args: string[], options: { input?: string; env?: NodeJS.ProcessEnv } = {}) {
    const env = { ...this.env, ...options.env }
    const result = spawnSync("git", args, { ...options, env, cwd: this.root, encoding: "utf8", maxBuffer: Infinity })
    if (result.error) throw new BuildError(`git could not be run: ${result.error.message}. Is it installed?`)
    return result
  }
}
