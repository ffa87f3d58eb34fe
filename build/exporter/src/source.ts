import type { Change } from "./change"

export { declaration, file, type Anchor } from "./anchor"
export { after, afterSection, append, prepend, remove, replace } from "./change"

/** What one pull request does to a checkout. The modules that its edits name go along, with all that they import. */
export interface Source {
  /** Of the commit and of the pull request. */
  readonly title: string
  readonly edits: readonly Edit[]
}

export interface Edit {
  /** Names the edit in errors. */
  readonly why: string
  /** A path in the checkout, or several of which one must fit, or one of our modules as `#package/file`. */
  readonly file: string | readonly string[]
  readonly change: Change
  /** An import statement for each name that the layout does not know: from a package, `#package/file` or a checkout's path. */
  readonly imports?: readonly string[]
}

/** Where our files belong in a checkout. All paths are from the root of a repository, with forward slashes. */
export interface Layout {
  /** Files that are copied: the start of our path, and what it becomes. The longest start wins. */
  readonly copied: Readonly<Record<string, string>>
  /** Files of ours that only describe a module of the checkout, and its path or the name of its package. */
  readonly described: Readonly<Record<string, string>>
  /** Folders of unit tests. A test goes with the first pull request that has all the modules that it imports. */
  readonly tests: readonly string[]
  /** Types that the checkout has under another name than our descriptions. */
  readonly renamed: Readonly<Record<string, string>>
  /** Import statements for names that edits use. Each `export * as Name` of our files is known already. */
  readonly imports: readonly string[]
  /** Packages whose relative imports have no `.js`. */
  readonly extensionless: readonly string[]
}
