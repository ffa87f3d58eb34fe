import type { Change } from "./change"

export { declaration, file, type Anchor } from "./anchor"
export { after, afterSection, append, prepend, remove, replace, together } from "./change"

/** The two shapes of upstream that the series knows, each named after a release that has it. */
export type Upstream = "2.2.5" | "2.3.0"

/** Limits something to one upstream. On the other it is left out, and export prints the reason if there is one. */
export interface Only {
  readonly on: Upstream
  /** Why the other upstream does without. An edit that merely has a twin for the other needs none. */
  readonly because?: string
}

export const only = (limit: Only, ...edits: Edit[]) => edits.map((edit): Edit => ({ ...edit, only: limit }))

/** What one pull request does to a checkout. The modules that its edits name go along, with all that they import. */
export interface Source {
  /** Of the commit and of the pull request. */
  readonly title: string
  readonly edits: readonly Edit[]
  /** Modules that go along though no edit names them, as `#package/file`. */
  readonly modules?: readonly string[]
  readonly only?: Required<Only>
  /** It needs none of the pull requests before it. */
  readonly standsAlone?: boolean
  /** A folder of files that are written for the checkout, at their paths there. They are added as they are. */
  readonly files?: URL
}

export interface PullRequest extends Source {
  readonly name: string
  /** The body of its commit message. */
  readonly body: string
}

export interface Edit {
  /** Names the edit in errors. */
  readonly why: string
  /** A path in the checkout, or several of which one must fit, or one of our modules as `#package/file`. */
  readonly file: string | readonly string[]
  readonly change: Change
  readonly only?: Only
  /** An import statement for each name that the layout does not know: from a package, `#package/file` or a checkout's path. */
  readonly imports?: readonly string[]
}

/** Where our files belong in a checkout. All paths are from the root of a repository, with forward slashes. */
export interface Layout {
  /** Files that are copied: the start of our path, and what it becomes. The longest start wins. */
  readonly copied: Readonly<Record<string, string>>
  /** Files of ours that only describe a module of the checkout, and its path or the name of its package. */
  readonly described: Readonly<Record<string, string>>
  /** Which upstream a checkout is. `read` gives a file of it. */
  readonly upstream: (read: (path: string) => string | undefined) => Upstream
  /** Modules that only one upstream gets, by the start of our path. On the other, nothing may import them. */
  readonly only: Readonly<Record<string, Required<Only>>>
  /** Folders of unit tests. */
  readonly tests: readonly string[]
  /** The unit tests that type-check. Each goes with the first pull request that has all the modules that it imports. */
  readonly typedTests: readonly string[]
  /** Types that the checkout has under another name than our descriptions. */
  readonly renamed: Readonly<Record<string, string>>
  /** Import statements for names that edits use. Each `export * as Name` of our files is known already. */
  readonly imports: readonly string[]
}
