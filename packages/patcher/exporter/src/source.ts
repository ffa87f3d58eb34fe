import type { Change } from "./change"

export { declaration, file } from "./anchor"
export { after, afterSection, append, prepend, remove, replace, together } from "./change"

/** What one pull request does to a checkout. The modules that its edits name go along, with all that they import. */
export interface Source {
  /** Of the commit and of the pull request. */
  readonly title: string
  /** The pull requests without which this one does not work, by name. */
  readonly needs?: readonly string[]
  readonly edits: readonly Edit[]
  /** A folder of files that are written for the checkout, at their paths there. They are added as they are. */
  readonly files: URL
}

export interface PullRequest extends Source {
  readonly name: string
  /** The body of its commit message. */
  readonly body: string
}

export interface Edit {
  /** Names the edit in errors. */
  readonly why: string
  /** A path in the checkout, or several of which one must fit. */
  readonly file: string | readonly string[]
  readonly change: Change
  /** An import statement for each name that the layout does not know: from a package or a checkout's path. */
  readonly imports?: readonly string[]
}

/** Where our files belong in a checkout. All paths are from the root of a repository, with forward slashes. */
export interface Layout {
  /** Files of ours that are copied, and the path that each gets. */
  readonly copied: Readonly<Record<string, string>>
  /** Files of ours that only describe a module of the checkout, and its path or the name of its package. */
  readonly described: Readonly<Record<string, string>>
  /** Types that the checkout has under another name than our descriptions. */
  readonly renamed: Readonly<Record<string, string>>
  /** Import statements for names that edits use. The `export * as Name` of each file above is known already. */
  readonly imports: readonly string[]
}
